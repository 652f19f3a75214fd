package replay

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"time"

	"pat/internal/whole"
)

// spool is a file with no name, for stacks that may be as long as a log. It keeps the first error.
type spool struct {
	file *whole.Draft
	size int64
	err  error
}

// record is a time and one more number.
type record struct {
	time  time.Duration
	other int64
}

const recordSize, pageSize = 16, 4096

// stack keeps only its top in memory.
type stack struct {
	spool *spool
	top   []byte
	pages []int64
}

func (s *stack) push(r record) {
	if len(s.top) == pageSize {
		s.pages, s.top = append(s.pages, s.spool.write(s.top)), s.top[:0]
	}
	s.top = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(s.top, uint64(r.time)), uint64(r.other))
}

func (s *stack) peek() (r record, found bool) {
	if last := len(s.pages) - 1; len(s.top) == 0 {
		if last < 0 || s.spool.err != nil {
			return r, false
		}
		s.top = s.top[:pageSize]
		_, s.spool.err = s.spool.file.ReadAt(s.top, s.pages[last])
		s.pages = s.pages[:last]
	}
	data := s.top[len(s.top)-recordSize:]
	return record{time.Duration(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint64(data[8:]))}, s.spool.err == nil
}

// drop takes off what peek has found.
func (s *stack) drop() { s.top = s.top[:len(s.top)-recordSize] }

func (s *spool) write(page []byte) (offset int64) {
	if s.file == nil && s.err == nil {
		s.file, s.err = whole.NewDraft(os.TempDir(), 0o600)
	}
	if s.err == nil {
		_, s.err = s.file.Write(page)
	}
	s.size += pageSize
	return s.size - pageSize
}

func (s *spool) close() error {
	if s.file != nil {
		s.err = cmp.Or(s.err, s.file.Close())
	}
	if s.err != nil {
		return fmt.Errorf("the replay of the trace needs room in %s: %w; set TMPDIR to another folder", os.TempDir(), s.err)
	}
	return nil
}
