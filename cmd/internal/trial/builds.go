// Each set of flags is built once, and the binaries that this changes are copied away. A plain build then puts the user's
// tree back. A variant's copies take the places of the plain binaries only while it runs, so that whatever finds
// those by their paths still does: scripts, the loader, and other nodes.

package trial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pat/internal/audience"
	"pat/internal/whole"
)

// asideSuffix ends the name of a plain binary while a variant has its place.
const asideSuffix = "+plain"

type builds struct {
	command, folder string
	binaries        []string // the program and its libraries
	say             func(message string)
}

func (b *builds) build(ctx context.Context, v *variant) error {
	log := filepath.Join(b.folder, v.name+".build")
	if _, err := logged(ctx, shell(b.command, FlagsVariable+"="+strings.Join(v.Flags, " ")), log); err != nil {
		return fmt.Errorf("the build failed (%w); its output is in %s", err, shown(log))
	}
	return nil
}

// prepare builds the variants that need it. Whatever happens, it ends with a plain build.
func (b *builds) prepare(ctx context.Context, variants []*variant, plain *variant) (err error) {
	variants = slices.DeleteFunc(variants, func(v *variant) bool { return !v.needsBuild() })
	if len(variants) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	before := map[string]os.FileInfo{}
	for _, path := range b.binaries {
		before[path], _ = os.Stat(path)
	}
	for _, v := range variants {
		b.say("building with " + strings.Join(v.Flags, " "))
		if failure := b.build(ctx, v); failure == nil {
			err = b.keep(v, before)
		} else if err = ctx.Err(); err == nil {
			v.end(failed, "T"+failure.Error()[1:]+".")
		}
		if err != nil {
			break
		}
	}
	b.say("building with no flags again, to leave the build as it was")
	if failure := b.build(context.WithoutCancel(ctx), plain); failure != nil {
		b.say(fmt.Sprintf("warning: %v. What is there may have other flags, so build it again yourself", failure))
		return errors.Join(err, failure)
	}
	for _, v := range withVerdict(open, variants) {
		if err == nil && !v.differsFromPlain() {
			v.end(untried, "The flags changed no binary that the job runs. The command of --build must use $"+FlagsVariable+
				", within single quotes, and build all again, as make -B does.")
		}
	}
	return err
}

// keep copies the binaries that have been written since the plain build.
func (b *builds) keep(v *variant, before map[string]os.FileInfo) error {
	v.built = map[string]string{}
	for i, path := range b.binaries {
		now, err := os.Stat(path)
		if old := before[path]; err != nil || old == nil || os.SameFile(old, now) && old.ModTime().Equal(now.ModTime()) {
			continue
		}
		v.built[path] = filepath.Join(b.copies(), fmt.Sprintf("%s.%d", v.name, i))
		if err := errors.Join(os.MkdirAll(b.copies(), 0o700), copyFile(path, v.built[path])); err != nil {
			return err
		}
	}
	return nil
}

func (b *builds) copies() string { return filepath.Join(b.folder, "binaries") }

func (b *builds) discard() { _ = os.RemoveAll(b.copies()) } // what stays only takes room

func (v *variant) differsFromPlain() bool {
	for path, copied := range v.built {
		plain, _ := digestOf(path) // what cannot be read fails when it is installed
		if own, _ := digestOf(copied); !bytes.Equal(plain, own) {
			return true
		}
	}
	return false
}

// install puts a variant's binaries in place. What it returns must be called, even after an error.
func (b *builds) install(v *variant) (restore func() error, err error) {
	var moved []string
	restore = func() (err error) {
		for _, path := range moved {
			if failure := os.Rename(path+asideSuffix, path); failure != nil {
				b.say("warning: " + shown(path) + " is not the plain one; build it again")
				err = errors.Join(err, failure)
			}
		}
		return err
	}
	for path, copied := range v.built {
		if _, err := os.Lstat(path + asideSuffix); err == nil {
			return restore, fmt.Errorf("%s is in the way; remove it", shown(path+asideSuffix))
		}
		if err := os.Rename(path, path+asideSuffix); err != nil {
			return restore, err
		}
		moved = append(moved, path)
		// Should this process be killed, make will take the copy for out of date.
		if err := errors.Join(copyFile(copied, path), os.Chtimes(path, time.Time{}, time.Unix(1, 0))); err != nil {
			return restore, err
		}
	}
	return restore, nil
}

func copyFile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return whole.Write(to, 0o700, audience.NoOne, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
