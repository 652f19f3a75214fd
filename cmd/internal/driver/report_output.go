package driver

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"pat/cmd/internal/cli"
	"pat/internal/paths"
	"pat/internal/whole"
)

// withOutput runs write on standard output, or on a file that appears only once it is whole.
func (r *Reporting) withOutput(operands []string, write func(io.Writer) error) error {
	path := r.Output
	if path == "" || path == "-" {
		if (r.isFormat("pprof") || r.isFormat("otf2") || r.isFormat("ap2") && !r.onlyConverts()) && term.IsTerminal(int(os.Stdout.Fd())) {
			return fmt.Errorf("-f %s is not text; name a file for it with -o", r.Format)
		}
		return write(belowProgress{r})
	}
	if r.wouldLoseData(path, operands) {
		return fmt.Errorf("-o %s would overwrite an experiment's data; name another file", path)
	}
	return cli.WriteOutput(path, write)
}

// wouldLoseData lets only an index take the place of an index, and nothing that of any other operand.
func (r *Reporting) wouldLoseData(path string, operands []string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if target, _ := filepath.EvalSymlinks(path); filepath.Ext(path) == ".ap2" || filepath.Ext(target) == ".ap2" {
		return !r.isFormat("ap2")
	}
	return slices.ContainsFunc(operands, func(operand string) bool { return paths.AreSame(path, operand) })
}

// announce ends a mere conversion. For -s source=no it first writes the index anew.
func (r *Reporting) announce(ctx context.Context, w io.Writer, source *Source) error {
	if source.Index == "" {
		return fmt.Errorf("%s has no place for an .ap2 file; name one with -o", source.Path)
	}
	if r.report.Settings()["source"] == "no" && source.Info().HasSource {
		draft, err := whole.NewReplacement(source.Index)
		if err != nil {
			return fmt.Errorf("cannot take the source out of %s: %w; name a copy with -o", source.Index, err)
		}
		defer draft.Close()
		if err := r.report.Write(ctx, draft, source.Experiment); err != nil {
			return err
		}
		if err := draft.Publish(source.Index); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(w, "Output redirected to:  %s\n", source.Index)
	return err
}

// belowProgress is standard output, which may share a terminal with the progress bar.
type belowProgress struct{ *Reporting }

func (b belowProgress) Write(data []byte) (int, error) {
	b.progress.Clear()
	return os.Stdout.Write(data)
}
