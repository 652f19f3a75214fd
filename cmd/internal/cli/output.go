package cli

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"pat/internal/paths"
	"pat/internal/whole"
	"pat/sampler/expdir"
)

// WriteOutput runs write on the file that -o names, which appears only once it is whole. It never overwrites a program, a raw file
// or a file that is protected from writing.
func WriteOutput(path string, write func(io.Writer) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return replace(path, path, write)
	}
	if info.IsDir() {
		return fmt.Errorf("-o %s is a directory; name a file", path)
	}
	if !info.Mode().IsRegular() || isDescriptor(path) {
		return appendTo(path, write)
	}
	// A link stays, and the file behind it is replaced.
	target, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil:
		return err
	case filepath.Ext(target) == expdir.RawExtension:
		return fmt.Errorf("-o %s would overwrite an experiment's data; name another file", path)
	case isProgram(target):
		return fmt.Errorf("-o %s would overwrite a program; name another file", path)
	case unix.Access(target, unix.W_OK) == unix.EACCES:
		return fmt.Errorf("-o %s is protected from writing; remove it, or name another file", path)
	}
	return replace(path, target, write)
}

// isDescriptor tells whether a path names a file that the shell has open, and has emptied if it was to be.
func isDescriptor(path string) bool {
	return path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") ||
		strings.HasPrefix(path, "/proc/")
}

func isProgram(path string) bool {
	file, err := elf.Open(path)
	return err == nil && file.Close() == nil
}

func replace(path, target string, write func(io.Writer) error) error {
	draft, err := whole.NewReplacement(target)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w; give -o another path", path, paths.Cause(err))
	}
	defer draft.Close()
	if err := write(draft); err != nil {
		return err
	}
	return draft.Publish(target)
}

// appendTo is for a device, a pipe or a descriptor, which must not be replaced.
func appendTo(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
