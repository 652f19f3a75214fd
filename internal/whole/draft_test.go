package whole

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEntries(t *testing.T, folder string, want ...string) {
	t.Helper()
	got, _ := fs.Glob(os.DirFS(folder), "*")
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

var kinds = map[string]func(string, fs.FileMode) (*Draft, error){"linked": NewDraft, "as on NFS": newUnlinked}

func TestNothingHasANameUntilItIsWhole(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	for kind, start := range kinds {
		folder := t.TempDir()
		path := filepath.Join(folder, "out")
		var before []string
		for _, content := range []string{"first", "second"} {
			d, err := start(folder, 0o666)
			must(t, err)
			_, err = d.WriteString(content)
			must(t, err)
			wantEntries(t, folder, before...)
			must(t, errors.Join(d.Publish(path), d.Close()))
			got, _ := os.ReadFile(path)
			if info, _ := os.Stat(path); string(got) != content || info.Mode() != 0o640 {
				t.Errorf("%s: %q with mode %v", kind, got, info.Mode())
			}
			before = []string{"out"}
		}
		wantEntries(t, folder, "out")
	}
}

func TestSweepTakesOnlyWhatTheDeadLeft(t *testing.T) {
	folder := t.TempDir()
	busy, remove, err := Workshop(folder)
	must(t, err)
	live, err := os.Create(hiddenName(folder))
	must(t, err)
	defer live.Close()
	hold(live)
	elsewhere, old := filepath.Join(folder, hiddenPrefix+"node-new"), filepath.Join(folder, hiddenPrefix+"node-old")
	must(t, errors.Join(os.WriteFile(hiddenName(folder), nil, 0o600), os.MkdirAll(hiddenName(folder)+"/deep", 0o700),
		os.Symlink("out", hiddenName(folder)), os.Mkdir(elsewhere, 0o700), os.Mkdir(old, 0o700),
		os.Chtimes(old, time.Time{}, time.Now().Add(-2*longestWork))))
	for _, target := range []string{"a", "b"} {
		must(t, Symlink(target, filepath.Join(folder, "out")))
	}
	wantEntries(t, folder, "out", filepath.Base(busy), filepath.Base(live.Name()), filepath.Base(elsewhere))
	remove()
	wantEntries(t, folder, "out", filepath.Base(live.Name()), filepath.Base(elsewhere))
}

func TestAWriterOutlastsASweepThatSeesNoLocks(t *testing.T) {
	folder, attempts := t.TempDir(), 0
	must(t, throughHiddenName(filepath.Join(folder, "out"), func(hidden string) (*os.File, error) {
		err := os.WriteFile(hidden, nil, 0o600)
		if attempts++; attempts < 3 {
			sweep(folder)
		}
		return nil, err
	}))
	wantEntries(t, folder, "out")
}

func TestWritersAtOnceAllSucceed(t *testing.T) {
	for kind, start := range kinds {
		folder := t.TempDir()
		path := filepath.Join(folder, "out")
		var writers sync.WaitGroup
		for i := range 16 {
			writers.Go(func() {
				d, err := start(folder, 0o666)
				if err == nil {
					_, err = d.Write(bytes.Repeat([]byte{byte(i)}, 1<<16))
					err = errors.Join(err, d.Publish(path), d.Close())
				}
				if got, _ := os.ReadFile(path); err != nil || len(got) != 1<<16 || bytes.Count(got, got[:1]) != len(got) {
					t.Errorf("%s: %d bytes, %v", kind, len(got), err)
				}
			})
		}
		writers.Wait()
		wantEntries(t, folder, "out")
	}
}
