package driver

import (
	"io"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pat/internal/testkit"
	"pat/sampler"
)

func TestKilledTasksCostOneSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := 0
		team := &team{size: 16, began: time.Now(), parts: &partsFolder{path: t.TempDir()},
			options: OpenOptions{Warn: func(string) { silent++ }}}
		for rank := 1; rank < tasksInJoin; rank++ {
			testkit.Must(0, os.WriteFile(team.parts.pathOf(team.signOf(rank, "pulse")), []byte("."), 0o666))
		}
		testkit.Must(0, os.WriteFile(team.parts.pathOf(team.signOf(9, "done")), nil, 0o666))
		team.await(t.Context(), team.othersOf(0, 1))
		team.await(t.Context(), team.othersOf(0, tasksInJoin))
		if waited := time.Since(team.began); silent != 14 || waited < longestSilence || waited > longestSilence+time.Second {
			t.Errorf("%d tasks were given up after %v", silent, waited)
		}
	})
}

func TestATaskChecksTheOldPartsOfItsShare(t *testing.T) {
	folder, all := &partsFolder{path: t.TempDir(), launch: digest("old")}, sampler.Range{End: 8}
	for _, some := range []sampler.Range{{End: 2}, {First: 2, End: 4}, {First: 2, End: 3}, {First: 4, End: 8}} {
		testkit.Must(0, folder.write(some, func(io.Writer) error { return nil }))
	}
	old, share := folder.launch, sampler.Range{First: 2, End: 4}
	folder.launch = digest("new")
	testkit.Must(0, folder.list())
	folder.adopt(share, all, func(p *sampler.Part) bool { return p.End == 3 })
	testkit.Must(0, folder.list())
	want := []part{{sampler.Range{End: 2}, old}, {sampler.Range{First: 2, End: 3}, folder.launch}, {sampler.Range{First: 4, End: 8}, old}}
	if got := folder.chosen(all); !slices.Equal(got, want) {
		t.Errorf("the parts are %v", got)
	}
}
