package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pat/internal/audience"
	"pat/internal/paths"
	"pat/internal/whole"
)

const anchorEnding = ".otf2"

// writesArchive tells whether the output is the several files of an OTF2 archive. Standard output gets them as a zip file.
func (r *Reporting) writesArchive() bool { return r.isFormat("otf2") && r.Output != "-" }

// writeArchive makes the files in a hidden folder, and then gives them their names, the anchor last.
func (r *Reporting) writeArchive(ctx context.Context, operand string) error {
	anchor := cmp.Or(r.Output, strings.TrimSuffix(filepath.Base(operand), ".ap2")+"-otf2")
	if filepath.Ext(anchor) != anchorEnding {
		anchor = filepath.Join(anchor, "traces"+anchorEnding)
	}
	folder, stem := filepath.Dir(anchor), strings.TrimSuffix(anchor, anchorEnding)
	if err := checkArchive(stem); err != nil {
		return err
	}
	source, err := r.open(ctx, io.Discard, operand)
	if err != nil {
		return err
	}
	defer source.Close()
	if os.Mkdir(folder, 0o777) == nil {
		defer os.Remove(folder) // which it is only if it stays empty
	}
	workshop, remove, err := whole.Workshop(folder)
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w; give -o another path", folder, paths.Cause(err))
	}
	defer remove()
	files := archiveFiles{stem: filepath.Join(workshop, "draft"), readers: source.readers(folder)}
	err = cmp.Or(os.Mkdir(files.stem, 0o777), r.report.WriteArchive(ctx, files.create, source.Experiment), files.close())
	if err != nil {
		return err
	}
	_ = os.Remove(anchor) // so that no tool reads a mixture
	_ = os.Rename(stem, filepath.Join(workshop, "old"))
	for _, ending := range []string{"", ".def", anchorEnding} {
		if err := os.Rename(files.stem+ending, stem+ending); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(belowProgress{r}, "Output redirected to:  %s\n", anchor)
	return err
}

var locationFile = regexp.MustCompile(`^\d+\.(evt|def)$`)

// checkArchive lets an archive take the place of nothing but another.
func checkArchive(stem string) error {
	_, noAnchor := os.Stat(stem + anchorEnding)
	entries, err := os.ReadDir(stem)
	isOther := func(entry os.DirEntry) bool { return !locationFile.MatchString(entry.Name()) }
	if err != nil && !errors.Is(err, os.ErrNotExist) || slices.ContainsFunc(entries, isOther) {
		return fmt.Errorf("the archive %s needs %s as its folder, and that is something else; give -o another name", stem+anchorEnding, stem)
	}
	if _, err := os.Lstat(stem + ".def"); err == nil && noAnchor != nil && len(entries) == 0 {
		return fmt.Errorf("the archive %s would overwrite %s.def; give -o another name", stem+anchorEnding, stem)
	}
	return nil
}

// archiveFiles keeps one file open at a time.
type archiveFiles struct {
	stem    string
	readers audience.Readers
	open    *os.File
}

func (a *archiveFiles) create(ending string) (w io.Writer, err error) {
	if err := a.close(); err != nil {
		return nil, err
	}
	if a.open, err = os.Create(a.stem + ending); err != nil {
		return nil, err
	}
	if info, err := a.open.Stat(); err == nil {
		_ = a.open.Chmod(a.readers.Limit(a.open, info.Mode().Perm())) // some file systems have no modes
	}
	return a.open, nil
}

func (a *archiveFiles) close() (err error) {
	if a.open != nil {
		err, a.open = a.open.Close(), nil
	}
	return err
}
