package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/driver"
	"pat/internal/audience"
	"pat/internal/whole"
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
	if j.wouldLoseData(path, operands) {
		return fmt.Errorf("-o %s would overwrite an experiment's data; name another file", path)
	}
	return cli.WriteOutput(path, write)
}

// wouldLoseData lets only an index take the place of an index, and nothing that of any other operand.
func (j *job) wouldLoseData(path string, operands []string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if target, _ := filepath.EvalSymlinks(path); filepath.Ext(path) == ".ap2" || filepath.Ext(target) == ".ap2" {
		return !j.isFormat("ap2")
	}
	return slices.ContainsFunc(operands, func(operand string) bool {
		other, err := os.Stat(operand)
		return err == nil && os.SameFile(info, other)
	})
}

// removeSource writes an index anew for -s source=no.
func (j *job) removeSource(ctx context.Context, source *driver.Source) error {
	if j.report.Settings()["source"] != "no" || !source.Info().HasSource || source.Index == "" {
		return nil
	}
	info, err := os.Stat(source.Index)
	if err != nil {
		return err
	}
	draft, err := whole.NewDraft(filepath.Dir(source.Index), 0o600)
	if err != nil {
		return fmt.Errorf("cannot take the source out of %s: %w; name a copy with -o", source.Index, err)
	}
	defer draft.Close()
	draft.Perm = info.Mode().Perm()
	draft.KeepTo(audience.Of(source.Index, draft.Folder))
	if err := j.report.Write(ctx, draft, source.Experiment); err != nil {
		return err
	}
	return draft.Publish(source.Index)
}

// belowProgress is standard output, which may share a terminal with the progress bar.
type belowProgress struct{ *job }

func (b belowProgress) Write(data []byte) (int, error) {
	b.progress.Clear()
	return os.Stdout.Write(data)
}

// save puts a file that a report made in the current directory.
func save(name string, content []byte) error {
	return whole.WriteFile(name, content, 0o666)
}
