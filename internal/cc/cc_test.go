package cc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for _, c := range []struct{ installed, own, usual, want string }{
		{installed: "cc,clang,gcc,gcc-13", want: "gcc"},
		{installed: "cc,clang,gcc-13,mpicc", usual: "mpicc", want: "clang"},
		{installed: "cc,clang-15,gcc-9,gcc-13,gcc-ar-14", want: "gcc-13"},
		{installed: "cc,clang-15,clang-format-16", want: "clang-15"},
		{installed: "cc", usual: "absent", want: "cc"},
		{installed: "cc,x86_64-conda-linux-gnu-cc", usual: "x86_64-conda-linux-gnu-cc", want: "x86_64-conda-linux-gnu-cc"},
		{installed: "ccache,clang,gcc", own: "ccache clang -m64", want: "clang"},
		{installed: "gcc,my cc", own: "./my cc", want: "my cc"},
		{installed: "gcc", own: "absent"},
		{installed: "gcc-ar"},
	} {
		folder := t.TempDir()
		for name := range strings.SplitSeq(c.installed, ",") {
			if err := os.WriteFile(filepath.Join(folder, name), nil, 0o755); err != nil {
				t.Fatal(err)
			}
		}
		t.Chdir(folder)
		t.Setenv("PATH", folder)
		t.Setenv(Variable, c.own)
		t.Setenv("CC", c.usual)
		if got, err := Find(); strings.TrimPrefix(got, folder+"/") != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
