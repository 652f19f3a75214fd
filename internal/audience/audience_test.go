package audience

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// scene returns a source file in a folder of its own, and an output beside that folder.
func scene(t *testing.T, folderMode, fileMode fs.FileMode) (source string, output *os.File) {
	top := t.TempDir()
	source = filepath.Join(top, "src", "a.c")
	output, err := os.Create(filepath.Join(top, "out"))
	must(t, err, os.Chmod(top, 0o700), os.Mkdir(top+"/src", 0o700), os.Chmod(top+"/src", folderMode),
		os.WriteFile(source, nil, 0o600), os.Chmod(source, fileMode))
	t.Cleanup(func() { _ = output.Close() })
	return source, output
}

func wantMode(t *testing.T, source string, output *os.File, want fs.FileMode) {
	t.Helper()
	if got := Of(source, filepath.Dir(output.Name())).Limit(output, 0o664); got != want {
		t.Errorf("the output gets mode %o, want %o", got, want)
	}
}

func TestModes(t *testing.T) {
	for _, c := range [][3]fs.FileMode{
		{0o755, 0o644, 0o664}, {0o711, 0o444, 0o664}, {0o755, 0o640, 0o660}, {0o750, 0o644, 0o660},
		{0o755, 0o600, 0o600}, {0o700, 0o644, 0o600}, {0o744, 0o644, 0o600}, {0o755, 0o604, 0o600},
	} {
		source, output := scene(t, c[0], c[1])
		link := output.Name() + ".link"
		must(t, os.Symlink(source, link))
		wantMode(t, source, output, c[2])
		wantMode(t, link, output, c[2])
		if Of(source, "") != NoOne {
			t.Error("a private folder above both does not count when all should")
		}
	}
}

func TestAnotherGroupIsNotLetIn(t *testing.T) {
	source, output := scene(t, 0o755, 0o640)
	if os.Chown(source, -1, os.Getegid()+1) != nil {
		t.Skip("this user cannot give a file to another group")
	}
	wantMode(t, source, output, 0o600)
}

func setList(t *testing.T, path string, user, group, others uint16) {
	const version, owner, mask, other = 2, 0x01, 0x10, 0x20
	list := binary.LittleEndian.AppendUint32(nil, version)
	for _, e := range [][4]uint16{{owner, 6}, {namedUser, user, 4242}, {owningGroup, group}, {mask, 4}, {other, others}} {
		list, _ = binary.Append(list, binary.LittleEndian, e)
	}
	if err := unix.Setxattr(path, "system.posix_acl_access", list, 0); err != nil {
		t.Skip("there are no access lists here: ", err)
	}
}

func TestAccessLists(t *testing.T) {
	source, output := scene(t, 0o755, 0o644)
	setList(t, source, 4, 4, 4)
	wantMode(t, source, output, 0o664)
	setList(t, source, 0, 4, 4) // all but one user
	wantMode(t, source, output, 0o600)
	setList(t, source, 4, 0, 0) // one user, though the mode reads 640
	wantMode(t, source, output, 0o600)
	setList(t, source, 4, 4, 0)
	wantMode(t, source, output, 0o660)
	setList(t, output.Name(), 4, 4, 0)
	wantMode(t, source, output, 0o600)
}
