package xf

// A log may fill most of a file, so its pages are left on disk, and read from there a few at a time.

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// The runtime's xf_log.h defines these.
const (
	typeLogPage  = 58
	kindBits     = 6
	subjectBits  = 25
	numberBits   = 33
	mostOperands = 5
)

// EntryKind is enum xf_entry.
type EntryKind uint8

// The kinds of entry.
const (
	entryOperand EntryKind = iota + 1
	entryClock
	EntryBegin
	EntryEnd
	EntrySample
	EntryPause
	EntryPolls
	EntryRead
	EntryWrite
	EntrySend
	EntryPost
	EntryReceive
	EntryProbe
	EntryComplete
	EntryCancel
	EntryCollective
	EntryMissedSends
	EntryMissedReceives
	EntryMissedCollectives
	EntryRun
)

// IsTimed says whether the entry's number is a time.
func (k EntryKind) IsTimed() bool { return k >= EntryBegin && k <= EntryPause }

// Entry is one entry of a log.
type Entry struct {
	Kind     EntryKind
	Subject  uint32
	Number   int64 // a time is whole: the ticks since StartTicks
	Operands [mostOperands]uint64
}

// Log says where a thread's log is. It stays valid after its File.
type Log struct {
	// IsFull says that a log of the first release ends before its thread did.
	IsFull bool

	place
	pages      []uint32
	isFirst    bool // it is of the first release
	isBroken   bool // a page is lost, and what follows is left out
	startTicks uint64
}

// logHead is how a page of a log starts.
type logHead struct {
	block
	keyed
}

// firstEntry is what the first release wrote in its XF_LOG records.
type firstEntry struct {
	Ticks uint64
	Node  ID
	IsEnd uint32
}

// IsEmpty says whether the thread has no log.
func (l *Log) IsEmpty() bool { return len(l.pages) == 0 }

// takeLogPage enters a page in its thread's log, if it is of one.
func (p *parser) takeLogPage(page []byte, number int) bool {
	head, rest := split[logHead](page)
	if len(page) < PageSize || head.Used != PageSize || head.Record.size() != PageSize-sizeOf[block]() ||
		head.Record.recordType() != typeLog && head.Record.recordType() != typeLogPage {
		return false
	}
	l := p.logs[head.Thread]
	if l.isFirst = head.Record.recordType() == typeLog; l.isFirst {
		l.IsFull = int(head.Key) > len(view[firstEntry](rest))
	} else if int(head.Key) != len(l.pages) {
		l.isBroken, l.IsFull = true, true
	}
	if !l.isBroken {
		l.pages = append(l.pages, uint32(number))
	}
	p.logs[head.Thread] = l
	p.census.blocks++
	return true
}

// fillWithoutLogs reads a file, and closes up the gaps that the pages of logs leave.
func (r *Reader) fillWithoutLogs(p *parser, source io.ReaderAt, size int64) (data []byte, read int64, err error) {
	const atOnce = 256 * PageSize
	for p.pages = r.pages[:0]; read < size; r.pages = p.pages {
		kept, wanted := len(data), int(min(size-read, atOnce))
		if words := (kept + wanted + 7) / 8; words > len(r.words) {
			r.words = append(r.words, make([]uint64, words-len(r.words))...)
		}
		data = bytesOf(r.words...)[:kept+wanted]
		count, err := source.ReadAt(data[kept:], read)
		if err != nil && err != io.EOF {
			return nil, 0, unreadable(err)
		}
		for at, end := kept, kept+count; at < end; at += PageSize {
			page, number := data[at:min(at+PageSize, end)], int(read/PageSize)
			if read += int64(len(page)); number > 0 && p.takeLogPage(page, number) {
				continue
			}
			if at > kept {
				copy(data[kept:], page)
			}
			kept, p.pages = kept+len(page), append(p.pages, number)
		}
		if data = data[:kept]; count < wanted {
			break
		}
	}
	return data, read, nil
}

// offsetOf returns where in the file a byte of what was kept lies.
func (p *parser) offsetOf(at int) int { return p.pages[at/PageSize]*PageSize + at%PageSize }

// Read visits the entries until the visitor returns false. Errors are clauses about the file.
func (l *Log) Read(visit func(*Entry) bool) error {
	const mostPages = 8
	buffer := make([]uint64, min(len(l.pages), mostPages)*PageSize/8)
	d := logDecoder{visit: visit}
	for rest := l.pages; len(rest) > 0 && !d.hasStopped; {
		count := 1
		for count < min(len(rest), mostPages) && rest[count] == rest[count-1]+1 {
			count++
		}
		data := bytesOf(buffer...)[:count*PageSize]
		if err := l.readAt(data, int64(rest[0])*PageSize); err != nil {
			return err
		}
		for rest = rest[count:]; len(data) > 0; data = data[PageSize:] {
			if content := data[sizeOf[logHead]():PageSize]; l.isFirst {
				d.takeFirst(view[firstEntry](content), l.startTicks)
			} else {
				d.take(view[uint64](content))
			}
		}
	}
	d.flush()
	return nil
}

// readAt keeps no descriptor, since the logs of all ranks are read side by side.
func (l *Log) readAt(data []byte, offset int64) error {
	file, err := os.OpenFile(l.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return unreadable(err)
	}
	defer file.Close()
	if _, err = (&content{place: l.place, file: file}).ReadAt(data, offset); err == io.EOF {
		return errors.New("it was cut short while it was being read")
	} else if err != nil {
		return unreadable(err)
	}
	return nil
}

type logDecoder struct {
	visit      func(*Entry) bool
	entry      Entry // that waits for its operands
	operands   int
	clock      int64
	hasStopped bool
}

func (d *logDecoder) flush() {
	if d.entry.Kind != 0 && !d.hasStopped {
		d.hasStopped = !d.visit(&d.entry)
	}
	d.entry, d.operands = Entry{}, 0
}

func (d *logDecoder) take(words []uint64) {
	for _, word := range words {
		kind, rest := EntryKind(word&(1<<kindBits-1)), word>>kindBits
		if kind == entryOperand {
			if d.operands < mostOperands {
				d.entry.Operands[d.operands] = rest
				d.operands++
			}
			continue
		}
		if d.flush(); kind == entryClock {
			d.clock = int64(rest)
			continue
		}
		d.entry.Kind, d.entry.Subject, d.entry.Number = kind, uint32(rest&(1<<subjectBits-1)), int64(rest>>subjectBits)
		if kind.IsTimed() {
			const unused = 64 - numberBits
			d.entry.Number = d.clock + (d.entry.Number-d.clock)<<unused>>unused
		}
	}
}

func (d *logDecoder) takeFirst(entries []firstEntry, startTicks uint64) {
	for _, e := range entries {
		if d.flush(); e.Node != 0 {
			d.entry = Entry{Kind: EntryBegin + EntryKind(min(e.IsEnd, 1)), Subject: uint32(e.Node), Number: int64(e.Ticks - startTicks)}
		}
	}
}
