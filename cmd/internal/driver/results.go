package driver

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"pat/cmd/internal/cli"
	"pat/internal/audience"
	"pat/internal/whole"
)

// readers returns those who may read what is made from the experiment and put in a folder. The code is looked at each time,
// since it may have been made private after the conversion.
func (s *Source) readers(folder string) audience.Readers {
	return audience.OfAll(append(s.Info().Quoted, s.quoted...), folder)
}

// Guard keeps an output, before the experiment is reported to it, from anyone who may not read what it quotes.
func (s *Source) Guard(w io.Writer, warn func(string)) error { return cli.Guard(w, s.readers, warn) }

// publish writes a result into the experiment directory.
func (s *Source) publish(path string, write func(io.Writer) error) error {
	return whole.Write(path, 0o666, s.readers(filepath.Dir(path)), write)
}

// makeFolder makes a folder in an experiment directory, unless it is there.
func makeFolder(path string) error {
	err := os.Mkdir(path, 0o777)
	if info, _ := os.Lstat(path); info != nil && info.IsDir() {
		return nil
	} else if info != nil {
		return fmt.Errorf("%s is not a folder, and Pat writes through no link; remove it", path)
	}
	return err
}
