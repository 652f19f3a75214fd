// What is in use under a hidden name is locked, and a sweep removes the rest. But many cluster file systems keep locks
// within a node, or have none. So a writer whose hidden file was swept away makes it again from the draft, and a
// workshop, which cannot be made again, is left for a day to the node that it is named after.

package whole

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	hiddenPrefix = ".pat-draft-"
	mostAttempts = 100
	longestWork  = 24 * time.Hour
)

func nodePrefix() string {
	node, _ := os.Hostname()
	return fmt.Sprintf("%s%08x-", hiddenPrefix, crc32.ChecksumIEEE([]byte(node)))
}

func hiddenName(folder string) string { return filepath.Join(folder, nodePrefix()+rand.Text()) }

func hold(file *os.File)    { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }
func release(file *os.File) { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }

// throughHiddenName renames what create makes. A file that create returns is closed after that.
func throughHiddenName(path string, create func(hidden string) (*os.File, error)) (err error) {
	folder := filepath.Dir(path)
	sweep(folder)
	for range mostAttempts {
		hidden := hiddenName(folder)
		var file *os.File
		if file, err = create(hidden); err == nil {
			err = os.Rename(hidden, path)
		}
		_ = os.Remove(hidden) // a rename leaves it when both names are of one file
		if file != nil {
			_ = file.Close() // it has been synced, or has failed
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESTALE) {
			break
		}
	}
	return err
}

// Workshop makes a private folder to work in. If the process dies before it calls remove, the next one does it.
func Workshop(parent string) (path string, remove func(), err error) {
	sweep(parent)
	for range mostAttempts {
		path := hiddenName(parent)
		if err = os.Mkdir(path, 0o700); err != nil {
			break
		}
		var folder *os.File
		if folder, err = os.Open(path); err != nil {
			continue
		}
		hold(folder)
		if _, err = os.Stat(path); err == nil {
			return path, func() { _ = errors.Join(os.RemoveAll(path), folder.Close()) }, nil
		}
		_ = folder.Close() // it was swept away before it was locked
	}
	return "", nil, err
}

// sweep removes what this user's dead processes left in a folder.
func sweep(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), hiddenPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
			removeIfDead(filepath.Join(folder, entry.Name()), info)
		}
	}
}

func removeIfDead(path string, info fs.FileInfo) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer file.Close()
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	}
	isSurelyDead := err == nil && strings.HasPrefix(info.Name(), nodePrefix()) || time.Since(info.ModTime()) > longestWork
	if !errors.Is(err, syscall.EWOULDBLOCK) && (isSurelyDead || !info.IsDir()) {
		_ = os.RemoveAll(path) // else a later sweep does
	}
}
