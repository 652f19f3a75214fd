package driver

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"pat/cmd/internal/cli"
	"pat/internal/audience"
	"pat/internal/experiment"
	"pat/internal/whole"
)

// readersOfCode returns those who may read the binaries that an experiment has names from, and the source that it holds.
func readersOfCode(e *experiment.Experiment, folder string) audience.Readers {
	readers, isNamed := audience.Everyone, map[int]bool{experiment.None: true}
	for _, function := range e.Functions {
		if !isNamed[function.Module] {
			isNamed[function.Module] = true
			if path := e.Modules[function.Module].Path; filepath.IsAbs(path) {
				readers = readers.And(audience.Of(path, folder))
			}
		}
	}
	for _, source := range e.Sources {
		if len(source.Excerpts) > 0 {
			readers = readers.And(audience.Of(source.Location(), folder))
		}
	}
	return readers
}

// readers returns those who may read what is made from the experiment and put in a folder. The code is looked at each time,
// since it may have been made private after the conversion.
func (s *Source) readers(e *experiment.Experiment, folder string) audience.Readers {
	readers := readersOfCode(e, folder)
	for _, path := range s.quoted {
		readers = readers.And(audience.Of(path, folder))
	}
	return readers
}

// Guard keeps an output, before the experiment is reported to it, from anyone who may not read what it quotes.
func (s *Source) Guard(w io.Writer, e *experiment.Experiment, warn func(string)) error {
	return cli.Guard(w, func(folder string) audience.Readers { return s.readers(e, folder) }, warn)
}

// publish writes a result into the experiment directory.
func (s *Source) publish(e *experiment.Experiment, path string, write func(io.Writer) error) error {
	return whole.Write(path, 0o666, s.readers(e, filepath.Dir(path)), write)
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
