package trial

import (
	"io"
	"os"
)

// input gives every run the same standard input. A file is read again. What the first run takes from a pipe is kept for the
// others: reading ahead to its end could wait for ever. A terminal gives nothing, since no one would see a prompt.
type input struct {
	source *os.File
	start  int64
	spool  string // where a pipe's content goes; empty once it is there
}

func newInput(source *os.File, spool string) *input {
	if start, err := source.Seek(0, io.SeekCurrent); err == nil {
		return &input{source: source, start: start}
	}
	if info, err := source.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return &input{}
	}
	return &input{source: source, spool: spool}
}

// next returns the input of a run, or nil for none, and what to call after the run.
func (in *input) next() (file *os.File, done func(), err error) {
	if in.spool == "" {
		if in.source != nil {
			_, err = in.source.Seek(in.start, io.SeekStart)
		}
		return in.source, func() {}, err
	}
	kept, err := os.Create(in.spool)
	if err != nil {
		return nil, nil, err
	}
	again, err := os.Open(in.spool)
	if err != nil {
		return nil, nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	go func(pipe *os.File) {
		_, _ = io.Copy(io.MultiWriter(kept, writer), pipe) // it fails once the run is over
		_ = writer.Close()
	}(in.source)
	in.source, in.spool = again, ""
	return reader, func() { _, _ = kept.Close(), reader.Close() }, nil
}
