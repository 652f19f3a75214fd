// Package native compiles the C runtime and keeps it up to date in a folder.
package native

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"pat/internal/arch"
	"pat/internal/cc"
	"pat/internal/tables"
	"pat/internal/whole"
)

// Core is the library that every measured process loads.
const Core = "libpat.so"

// ErrUnwritable means that the folder is out of date and cannot be changed.
var ErrUnwritable = errors.New("cannot write Pat's runtime")

const (
	stampName     = "stamp"
	converterName = "pat-report"
	mergerName    = "pat-stack"
)

// Provide makes folder hold the libraries built from source, and links to the converter and to pat-stack, which lies beside it.
// With no converter, as for another CPU, it leaves those links alone. It returns the core library's path.
//
// Each file arrives by a rename, so any number of processes may do this at once, and programs
// that are running keep the libraries that they have.
func Provide(ctx context.Context, source fs.FS, cpu arch.Arch, folder, converter string) (string, error) {
	stamp, err := stampOf(source, cpu)
	if err != nil {
		return "", err
	}
	core := filepath.Join(folder, Core)
	_, missing := os.Stat(core)
	if built, _ := os.ReadFile(filepath.Join(folder, stampName)); missing != nil || string(built) != stamp {
		if err := renew(ctx, source, cpu, folder, stamp); err != nil {
			return "", err
		}
	}
	merger := filepath.Join(filepath.Dir(converter), mergerName)
	for name, command := range map[string]string{converterName: converter, mergerName: merger} {
		link := filepath.Join(folder, name)
		if target, _ := os.Readlink(link); converter != "" && target != command && !wouldBreak(link, command) {
			if err := whole.Symlink(command, link); err != nil {
				return "", fmt.Errorf("%w: %w", ErrUnwritable, err)
			}
		}
	}
	return core, refuseShared(folder)
}

// wouldBreak tells whether a link leads somewhere and its new target does not, as when the caller is not one of Pat's commands.
func wouldBreak(link, target string) bool {
	if !filepath.IsAbs(target) {
		target = filepath.Dir(link) + "/" + target // not cleaned, since the folder may itself be reached through a link
	}
	_, old := os.Stat(link)
	_, fresh := os.Stat(target)
	return old == nil && fresh != nil
}

// Whoever can replace the runtime can run code in every program that names it.
func refuseShared(folder string) error {
	for _, path := range []string{folder, filepath.Dir(folder)} {
		if status, err := os.Stat(path); err != nil {
			return err
		} else if status.Mode().Perm()&0o002 != 0 {
			return fmt.Errorf("all users can write %s, and so replace Pat's runtime; run chmod o-w on it", path)
		}
	}
	return nil
}

func stampOf(source fs.FS, cpu arch.Arch) (stamp string, err error) {
	// Each start of pat-run pays for this, and copies of the files would cost it milliseconds of page faults.
	sum, buffer := crc32.NewIEEE(), make([]byte, 16<<10)
	fmt.Fprintln(sum, compileFlags, cpuFlags[cpu], linkFlags)
	for _, files := range []fs.FS{source, tables.Files} {
		err = errors.Join(err, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			file, err := files.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			size, err := io.CopyBuffer(sum, file, buffer)
			fmt.Fprintln(sum, path, size)
			return err
		}))
	}
	return fmt.Sprintf("%x\n", sum.Sum(nil)), err
}

func renew(ctx context.Context, source fs.FS, cpu arch.Arch, folder, stamp string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	}
	workshop, remove, err := whole.Workshop(folder)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	}
	defer remove()
	if err := os.CopyFS(workshop, source); err != nil {
		return err
	}
	compiler, err := cc.FindFor(cpu)
	if err != nil {
		return err
	}
	libraries, err := Compile(ctx, workshop, cpu, compiler[0], compiler[1:]...)
	if err != nil {
		return err
	}
	// The core comes first in the list. A program that finds it must find the others too.
	for _, library := range slices.Backward(libraries) {
		// The linker leaves it as writable as the umask allows.
		if err := os.Chmod(filepath.Join(workshop, library), 0o755); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(workshop, library), filepath.Join(folder, library)); err != nil {
			return err
		}
	}
	return whole.WriteFile(filepath.Join(folder, stampName), []byte(stamp), 0o644)
}
