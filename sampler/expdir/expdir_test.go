package expdir

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func runtimeSource(t *testing.T) string {
	var source []byte
	runtime := os.DirFS("../runtime")
	err := fs.WalkDir(runtime, ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".c") {
			var content []byte
			content, err = fs.ReadFile(runtime, path)
			source = append(source, content...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

// Each path that the runtime spells out is filled in with numbers, and must be one that this package gives or knows.
func TestTheRuntimeUsesTheseNames(t *testing.T) {
	source := runtimeSource(t)
	fill := strings.NewReplacer("%u", "7", "%lu", "8", "%lx", "ab", "%.*s", "host")
	var made []string
	for _, match := range regexp.MustCompile(`"(?:%s/)?`+Raw+`/([a-z][^"]*)"`).FindAllStringSubmatch(source, -1) {
		path := fill.Replace(match[1])
		made = append(made, path)
		entry, _, _ := strings.Cut(path, "/")
		// A rank holds replacing-JOB only while it clears an earlier experiment.
		if _, _, isRaw := ParseFile(entry); !isRaw && !IsNodeFile(entry) && !IsBookkeeping(entry) && entry != "replacing-ab" {
			t.Errorf("the runtime makes %s, which is neither a raw file nor bookkeeping", match[0])
		}
	}
	for _, name := range []string{FirstFile(7), LaterFile(7, 8, 7), BriefFile(7), NodeFile("host", 0xab), Marker(0xab), Running(7)} {
		if !slices.Contains(made, name) {
			t.Errorf("the runtime never makes %s, only %q", name, made)
		}
	}
	for _, literal := range []string{`{"` + strings.Join(Results, `", "`) + `"}`, `"%s` + DraftExtension + `"`} {
		if !strings.Contains(source, literal) {
			t.Errorf("the runtime lacks %s", literal)
		}
	}
}

func TestNamesReadBack(t *testing.T) {
	for name, wantsLater := range map[string]bool{FirstFile(12): false, LaterFile(12, 345, 0): true} {
		if pe, isLater, isRaw := ParseFile(name); pe != 12 || isLater != wantsLater || !isRaw || !strings.HasSuffix(name, RawExtension) {
			t.Errorf("%s reads as %d, %v, %v", name, pe, isLater, isRaw)
		}
	}
	for _, name := range []string{FirstFile(1) + DraftExtension, "pe.1.2.xf", "pe.1234567890.xf", Marker(1)} {
		if _, _, isRaw := ParseFile(name); isRaw {
			t.Errorf("%s is taken for a raw file", name)
		}
	}
	if job, isMarker := ParseMarker(Marker(1<<64 - 1)); job != 1<<64-1 || !isMarker {
		t.Errorf("the marker reads as %x, %v", job, isMarker)
	}
}
