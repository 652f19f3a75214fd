package main

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"golang.org/x/term"

	"pat/cmd/internal/pipeline"
	"pat/reports"
)

// withOutput runs write on standard output, or on a file that appears only once it is whole.
func (j *job) withOutput(operands []string, write func(io.Writer) error) error {
	path := j.options.Output
	if path == "" || path == "-" {
		if (j.isFormat("pprof") || j.isFormat("ap2") && !j.onlyConverts()) && term.IsTerminal(int(os.Stdout.Fd())) {
			return fmt.Errorf("-f %s is not text; name a file for it with -o", j.options.Format)
		}
		return write(belowProgress{j})
	}
	if info, err := os.Stat(path); err == nil {
		if info.IsDir() {
			return fmt.Errorf("-o %s is a directory; name a file", path)
		}
		if !j.isFormat("ap2") && isData(path, info, operands) {
			return fmt.Errorf("-o %s would overwrite an experiment's data; name another file", path)
		}
		if info.Mode().IsRegular() && isProgram(path) {
			return fmt.Errorf("-o %s would overwrite a program; name another file", path)
		}
		// A device, a pipe or a link such as /dev/stdout must be written through, and not replaced.
		if own, err := os.Lstat(path); err == nil && !own.Mode().IsRegular() {
			return writeThrough(path, write)
		}
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666),
		renameio.WithExistingPermissions())
	if failure := (*fs.PathError)(nil); errors.As(err, &failure) {
		return fmt.Errorf("cannot write %s: %w; give -o another path", path, failure.Err)
	} else if err != nil {
		return err
	}
	defer file.Cleanup()
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// removeSource writes an index anew for -s source=no.
func (j *job) removeSource(ctx context.Context, input reports.Input, source *pipeline.Source) error {
	if !j.report.LeavesSourceOut() || len(input.Experiment.Sources) == 0 || source.Index == "" {
		return nil
	}
	file, err := renameio.NewPendingFile(source.Index, renameio.WithTempDir(filepath.Dir(source.Index)),
		renameio.WithExistingPermissions())
	if err != nil {
		return fmt.Errorf("cannot take the source out of %s: %w; name a copy with -o", source.Index, err)
	}
	defer file.Cleanup()
	if err := j.report.Write(ctx, file, input); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func isData(path string, info fs.FileInfo, operands []string) bool {
	return filepath.Ext(path) == ".ap2" || filepath.Ext(path) == ".xf" ||
		slices.ContainsFunc(operands, func(operand string) bool {
			other, err := os.Stat(operand)
			return err == nil && os.SameFile(info, other)
		})
}

func isProgram(path string) bool {
	file, err := elf.Open(path)
	return err == nil && file.Close() == nil
}

// writeThrough opens the file at the first write, so that a failure before it leaves the file as it was.
func writeThrough(path string, write func(io.Writer) error) error {
	late := &lateFile{path: path}
	err := write(late)
	if late.file != nil {
		err = errors.Join(err, late.file.Close())
	}
	return err
}

type lateFile struct {
	path string
	file *os.File
}

func (l *lateFile) Write(data []byte) (_ int, err error) {
	if l.file == nil {
		if l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_TRUNC, 0); err != nil {
			return 0, err
		}
	}
	return l.file.Write(data)
}

// belowProgress is standard output, which may share a terminal with the progress bar.
type belowProgress struct{ *job }

func (b belowProgress) Write(data []byte) (int, error) {
	b.progress.Clear()
	return os.Stdout.Write(data)
}

// save puts a file that a report made in the current directory.
func save(name string, content []byte) error {
	return renameio.WriteFile(name, content, 0o666, renameio.WithTempDir("."))
}
