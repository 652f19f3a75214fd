package monitor

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// All users write in one log folder, which has the sticky bit, as /tmp does. Whoever owns a folder can remove
// what is in it, so no folder below is shared: each user has a tree, uid=N/date=D/, and no one else can write there.

func (m *measured) log() string { return m.settings().Text("PAT_RT_JOB_LOG") }

// keep writes the step's record, if the site keeps any. The name depends on the step alone, so it is never there twice.
func (m *measured) keep() error {
	log := m.log()
	if log == "" {
		return nil
	}
	status, err := checkLog(log)
	if err != nil {
		return err
	}
	// The site chooses who reads records, whatever the user's umask: all, or the group that the log hands down.
	mask := 0o022
	if status.Mode()&fs.ModeSetgid != 0 {
		mask = 0o027
	}
	defer syscall.Umask(syscall.Umask(mask))
	folder := log
	for _, level := range []string{fmt.Sprintf("uid=%d", os.Geteuid()), "date=" + m.Start.Format(time.DateOnly)} {
		folder = filepath.Join(folder, level)
		if err := makeOwnFolder(folder, 0o755); err != nil {
			return err
		}
	}
	content, err := json.Marshal(m.Record)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%016x%08x.json", m.Start.Format("150405.000"), m.info.Origin.Job, crc32.ChecksumIEEE([]byte(m.Program)))
	return writeUnsynced(filepath.Join(folder, name), append(content, '\n'), 0o644)
}

// checkLog makes the log if it is not there, and refuses one that is not safe to share.
func checkLog(log string) (fs.FileInfo, error) {
	_ = os.Mkdir(log, 0o755) // the next step tells if it is missing
	status, err := os.Stat(log)
	if err == nil && status.Mode()&(fs.ModeSticky|0o002) == 0o002 {
		err = fmt.Errorf("any user could replace the records in %s; it needs chmod +t", log)
	}
	return status, err
}

// writeUnsynced writes a whole file in a folder of the user's own. A job's end must not wait for a busy disk.
func writeUnsynced(path string, content []byte, perm fs.FileMode) error {
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part")
	defer os.Remove(draft)
	if err := os.WriteFile(draft, content, perm); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func makeOwnFolder(path string, perm fs.FileMode) error {
	if err := os.Mkdir(path, perm); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	own, err := openOwnFolder(path)
	if err != nil {
		return err
	}
	return own.Close()
}

// openOwnFolder refuses a link, and a folder that another user made first.
func openOwnFolder(path string) (*os.File, error) {
	refusal := fmt.Errorf("%s is not a folder that you alone can write; ask the site's staff to remove it", path)
	folder, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return nil, refusal
	} else if err != nil {
		return nil, err
	}
	var status syscall.Stat_t
	if err := syscall.Fstat(int(folder.Fd()), &status); err != nil || int(status.Uid) != os.Geteuid() || status.Mode&0o002 != 0 {
		return nil, errors.Join(refusal, folder.Close())
	}
	return folder, nil
}
