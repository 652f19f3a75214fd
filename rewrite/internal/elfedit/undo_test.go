package elfedit

import (
	"os"
	"testing"
)

// The fixture ends as the files of the first release do. Never write it again.
func TestReadsTheTrailerOfTheFirstRelease(t *testing.T) {
	data, err := os.ReadFile("testdata/trailer-1")
	if original := (&File{data: data}).Original(); string(original) != "plain original" {
		t.Errorf("got %q, %v", original, err)
	}
}
