package loader

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"path/filepath"

	"pat/internal/arch"
	"pat/internal/testkit"
	"pat/rewrite/internal/elfedit"
)

func TestAgreesWithTheLoader(t *testing.T) {
	for _, program := range []string{"/usr/bin/lmp", "/usr/bin/hpcc", "/usr/bin/sqlite3"} {
		testkit.Need(t, "ldd", program)
		var want, got []string
		for _, match := range regexp.MustCompile(`=> (\S+)`).FindAllStringSubmatch(testkit.Run(t, "", "ldd", program), -1) {
			want = append(want, match[1])
		}
		data, err := os.ReadFile(program)
		if err != nil {
			t.Fatal(err)
		}
		file, err := elfedit.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		for _, library := range Libraries(file, filepath.Dir(program)) {
			if library.Path != file.Interpreter() {
				got = append(got, library.Path)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s loads\n%q\nbut ldd says\n%q", program, got, want)
		}
	}
}

func TestNoDefaultLibStillReadsTheCache(t *testing.T) {
	cache := map[string]string{"libown.so": "/opt/lib/libown.so", "libm.so.6": "/usr/lib64/libm.so.6"}
	program := &Object{skipsDefault: true}
	s := search{machine: machine{Arch: arch.Host}, loaded: []*Object{program}, system: "/usr/lib64", cache: func() map[string]string { return cache }}
	t.Setenv("LD_LIBRARY_PATH", "")
	if own, system := s.candidates(program, "libown.so"), s.candidates(program, "libm.so.6"); system != nil ||
		!slices.Equal(own, []string{"/opt/lib/libown.so"}) {
		t.Errorf("it tries %q and %q", own, system)
	}
}
