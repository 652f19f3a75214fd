package text

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestNearest(t *testing.T) {
	choices := []string{"mpi", "omp", "pthreads"}
	for word, want := range map[string]string{"MPI": "mpi", "pthread": "pthreads", "calendar": ""} {
		if got := Nearest(word, choices); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestPrintableEscapesControls(t *testing.T) {
	if got, want := Printable("é \x1b[2J\n\xe9\ufffd"), `é \x1b[2J\n\xe9`+"\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestQuotedWordReadsBack(t *testing.T) {
	for seed := range 200 {
		word := rapid.StringMatching(`[ -~]{1,12}`).Example(seed) + []string{"", "é", "\xe9\xa0"}[seed%3]
		words, err := Line{Text: "-T " + Quote(word)}.Words()
		if err != nil || !slices.Equal(words, []string{"-T", word}) {
			t.Errorf("%q read back as %q, %v", word, words, err)
		}
	}
}

func TestReadLinesHoweverSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "options")
	for _, saved := range []string{
		"# note\n-w\n",
		"\ufeff# note\r\n\t-w  \r\n\r\n",
		"# note\r-w",
		"\xff\xfe\n\x00-\x00w\x00",
	} {
		if err := os.WriteFile(path, []byte(saved), 0o666); err != nil {
			t.Fatal(err)
		}
		lines, err := ReadLines(path)
		if want := []Line{{path + ":2", "-w"}}; err != nil || !slices.Equal(lines, want) {
			t.Errorf("%q gave %q, %v", saved, lines, err)
		}
	}
}
