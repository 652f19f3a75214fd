package xf

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pat/internal/testkit"
)

func TestTheNodeFileAgreesWithTheRuntime(t *testing.T) {
	folder, runtime := t.TempDir(), testkit.Must(filepath.Abs("../runtime"))
	header := testkit.Must(os.ReadFile(filepath.Join(runtime, "store/xf_node_file.h")))
	source := fmt.Appendf(header[bytes.Index(header, []byte("#include")):], `#include <stdio.h>
		static struct xf_node_file head = {XF_NODE_FILE_MAGIC};
		int main(void) {
			head.members[0] = (struct xf_member){xf_member_name(7, 4194303, 9999), XF_MEMBER_RUNNING};
			head.members[1] = (struct xf_member){xf_member_name(7, 0, XF_BRIEF_IMAGE)};
			for (int i = 2; i < XF_MEMBERS; i++) head.members[i] = (struct xf_member){xf_member_name(i, 0, 0), XF_MEMBER_REMOVED};
			head.members[XF_MEMBERS - 1].flags = 0;
			return fwrite(&head, 1, sizeof head, fopen("node.xf", "w")) != %d || XF_EXTENTS != %d;
		}`, nodeHeadSize, mostExtents)
	testkit.Must(0, os.WriteFile(filepath.Join(folder, "head.c"), source, 0o666))
	testkit.Run(t, folder, "gcc", "-I", runtime, "head.c", "-o", "head")
	testkit.Run(t, folder, "./head")
	const want = "[{pe.7.4194303.9999.xf node.xf 7 true} {pe.7.brief.xf node.xf 7 true} {pe.1021.xf node.xf 1021 false}]"
	if got := fmt.Sprint(testkit.Must(Members(filepath.Join(folder, "node.xf")))); got != want {
		t.Errorf("the members are %s", got)
	}
}

func TestAMemberReadsAsItsExtentsInOrder(t *testing.T) {
	random, disk := rand.New(rand.NewPCG(1, 1)), make([]byte, 2*nodeHeadSize)
	for i := range disk {
		disk[i] = byte(random.Uint32())
	}
	path := filepath.Join(t.TempDir(), "disk")
	testkit.Must(0, os.WriteFile(path, disk, 0o666))
	c := &content{place{path, []extent{90<<32 | 5000, 64<<32 | 1, 70<<32 | 3*PageSize}}, testkit.Must(os.Open(path)), 0}
	defer c.file.Close()
	var whole []byte
	for _, e := range c.extents {
		whole = append(whole, disk[e.offset():][:e.size()]...)
	}
	for range 500 {
		at, data := random.IntN(len(whole)), make([]byte, random.IntN(len(whole)))
		count, err := c.ReadAt(data, int64(at))
		if want := whole[at:min(at+len(data), len(whole))]; !bytes.Equal(data[:count], want) || (err == io.EOF) != (count < len(data)) {
			t.Fatalf("%d bytes at %d give %d, and %v", len(data), at, count, err)
		}
	}
}

func TestBadNodeFilesAreNamed(t *testing.T) {
	folder, rank := t.TempDir(), NewWriter(Header{PE: 5}).Bytes()
	for name, content := range map[string][]byte{
		"node.a.1.xf": NodeFile(rank), "node.b.1.xf": NodeFile(rank), "node.c.1.xf": []byte("junk"), "node.d.1.xf": nil,
	} {
		testkit.Must(0, os.WriteFile(filepath.Join(folder, name), content, 0o666))
	}
	l := testkit.Must(List(folder))
	if said := fmt.Sprint(l.Problems); len(l.Entries) != 1 || len(l.Problems) != 2 ||
		!strings.Contains(said, "node.c.1.xf is left out") || !strings.Contains(said, "pe.5.xf is there twice") {
		t.Errorf("got %+v", l)
	}
}
