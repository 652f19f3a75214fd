package xf

// The ranks of a node may share a file, which the runtime's xf_node_file.h defines. A member of it goes by the path that it
// would have if that file were a folder.

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"pat/sampler/expdir"
)

const (
	nodeFileMagic      = "Pat.nf\r\n"
	mostMembers        = 1022
	mostExtents        = 30
	pidBits, imageBits = 22, 14
	briefImage         = 1
	memberRemoved      = 1
	nodeHeadSize       = 64 * PageSize
)

// member is struct xf_member. The start of the file takes the room of one.
type member struct {
	Name            uint64
	Flags, Appended uint32
	Extents         [mostExtents]extent
}

type extent uint64

func (e extent) offset() int64 { return int64(e>>32) * PageSize }
func (e extent) size() int64   { return int64(uint32(e)) }

func (m *member) pe() int { return int(m.Name>>(pidBits+imageBits)) - 1 }

func (m *member) fileName() string {
	switch pid, image := int(m.Name>>imageBits%(1<<pidBits)), int(m.Name%(1<<imageBits)); {
	case pid != 0:
		return expdir.LaterFile(m.pe(), pid, image)
	case image == briefImage:
		return expdir.BriefFile(m.pe())
	}
	return expdir.FirstFile(m.pe())
}

var errNoNodeFile = errors.New("it is not a node's file of Pat's, or its start is damaged")

// nodeFile is an open one, with its members as they were at that time.
type nodeFile struct {
	*os.File
	size    int64
	members []member
}

func openNodeFile(path string, flag int) (*nodeFile, error) {
	file, size, err := openSized(path, flag)
	if err != nil {
		return nil, err
	}
	n := &nodeFile{File: file, size: size}
	if err := n.readHead(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return n, nil
}

func openSized(path string, flag int) (*os.File, int64, error) {
	file, err := os.OpenFile(path, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

func (n *nodeFile) readHead() error {
	const atOnce = 144
	for first := 0; first <= mostMembers; first += atOnce {
		some := make([]member, min(atOnce, 1+mostMembers-first))
		if _, err := n.ReadAt(bytesOf(some...), int64(first*sizeOf[member]())); err != nil && err != io.EOF {
			return err
		}
		if first == 0 {
			// It is blank for a moment as it is made, and stays so on a full disk.
			if isBlank := some[0] == (member{}) && n.size <= nodeHeadSize; !isBlank && string(bytesOf(some[0].Name)) != nodeFileMagic {
				return errNoNodeFile
			}
			some = some[1:]
		}
		n.members = slices.Grow(n.members, len(some))
		for i := range some {
			if some[i].Name == 0 {
				return nil
			} else if some[i].Flags&memberRemoved == 0 && some[i].pe() >= 0 {
				n.members = append(n.members, some[i])
			}
		}
	}
	return nil
}

func (n *nodeFile) find(name string) (*content, error) {
	pe, _, _ := expdir.ParseFile(name)
	for i := range n.members {
		if m := &n.members[i]; m.pe() == pe && m.fileName() == name {
			c := &content{place: place{n.Name(), []extent{}}, file: n.File}
			for _, e := range m.Extents {
				if e.offset() >= nodeHeadSize {
					c.extents, c.size = append(c.extents, e), c.size+min(e.size(), max(n.size-e.offset(), 0))
				}
			}
			return c, nil
		}
	}
	return nil, &fs.PathError{Op: "open", Path: filepath.Join(n.Name(), name), Err: syscall.ENOENT}
}

// place is where the bytes of a raw file lie.
type place struct {
	path    string
	extents []extent // nil for a file of its own
}

// content is an open raw file.
type content struct {
	place
	file *os.File
	size int64
}

// openContent opens a raw file or a member. The caller closes its file.
func openContent(path string, flag int) (*content, error) {
	c, node, err := openEither(path, flag)
	if err != nil && node != nil {
		_ = node.Close() // it was only read
	}
	return c, err
}

// openEither also returns the node's file, if it has opened one.
func openEither(path string, flag int) (*content, *nodeFile, error) {
	file, size, err := openSized(path, flag)
	if !errors.Is(err, syscall.ENOTDIR) {
		return &content{place{path: path}, file, size}, nil, err
	}
	node, err := openNodeFile(filepath.Dir(path), flag)
	if err != nil {
		return nil, nil, err
	}
	c, err := node.find(filepath.Base(path))
	return c, node, err
}

// each visits the stretches of the file on disk that hold some bytes of the raw file.
func (p place) each(at, size int64, visit func(done, offset, size int64) error) error {
	if p.extents == nil {
		return visit(0, at, size)
	}
	var done int64
	for _, e := range p.extents {
		if some := min(e.size()-at, size-done); some > 0 {
			if err := visit(done, e.offset()+at, some); err != nil {
				return err
			}
			done += some
		}
		at = max(at-e.size(), 0)
	}
	if done < size {
		return io.EOF
	}
	return nil
}

// ReadAt implements io.ReaderAt.
func (c *content) ReadAt(data []byte, at int64) (count int, err error) {
	err = c.each(at, int64(len(data)), func(done, offset, size int64) error {
		some, err := c.file.ReadAt(data[done:done+size], offset)
		count += some
		return err
	})
	return count, err
}

// OnDisk returns the file that holds a raw file: its node's, or else itself.
func OnDisk(path string) string {
	if _, err := os.Lstat(path); errors.Is(err, syscall.ENOTDIR) {
		return filepath.Dir(path)
	}
	return path
}

// Members lists the raw files in a node's file. Errors are clauses about it.
func Members(path string) (entries []Listed, err error) {
	node, err := openNodeFile(path, os.O_RDONLY)
	if errors.Is(err, errNoNodeFile) {
		return nil, err
	} else if err != nil {
		return nil, unreadable(err)
	}
	defer node.Close()
	holder, entries := filepath.Base(path), make([]Listed, 0, len(node.members))
	for i := range node.members {
		m := &node.members[i]
		entries = append(entries, Listed{m.fileName(), holder, m.pe(), m.Name%(1<<(pidBits+imageBits)) != 0})
	}
	return entries, nil
}

// NodeFile returns the file that some ranks of a node would leave, from the first raw file of each.
func NodeFile(files ...[]byte) []byte {
	data := make([]byte, nodeHeadSize)
	copy(data, nodeFileMagic)
	for i, file := range files {
		header, _ := split[Header](file)
		m := member{Name: uint64(header.PE+1) << (pidBits + imageBits)}
		m.Extents[0] = extent(len(data)/PageSize<<32 | len(file))
		copy(data[(1+i)*sizeOf[member]():], bytesOf(m))
		data = append(data, file...)
	}
	return data
}
