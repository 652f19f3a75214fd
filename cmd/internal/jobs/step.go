package jobs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/text"
	"pat/sampler/convert"
	"pat/sampler/expdir"
)

// How long a job's end waits for the log: to write a record, and to join the nodes of a step.
const (
	recordPatience  = 1500 * time.Millisecond
	joiningPatience = 2 * time.Second
	patiencePerRank = 5 * time.Millisecond
)

// Finish ends a step whose last rank on this node is exiting: it writes the record and the digest, and removes the raw
// data. Where other nodes have ranks too, the last node to hand in its own does so for all.
func Finish(ctx context.Context, directory string, digest *os.File) error {
	// A small step then ends before the first collection, which would add a sixth to its cost.
	debug.SetGCPercent(300)
	// A task that starts only now then gets a directory of its own.
	directory, _ = take(directory)
	s := readSpooled(directory)
	courier := newCourier(filepath.Dir(directory), s.log)
	defer courier.linger(ctx, digest)
	if s.needsOtherNodes() {
		var page string
		var err error
		isInTime := courier.do(joiningPatience+time.Duration(s.size)*patiencePerRank, func() {
			if err = s.handIn(); err != nil {
				return
			}
			for _, whole := range takeComplete(s.sharedName()) {
				page += end(ctx, whole, digest, func(_ time.Duration, work func()) bool { work(); return true })
			}
		})
		switch {
		case !isInTime && s.ranks[0] == 0 && s.wantsDigest:
			return show(digest, "Pat has no digest of this step: "+text.Printable(stalled(s.log))+"\n")
		case !isInTime:
			return nil
		case err == nil:
			return show(digest, page)
		}
	}
	return show(digest, end(ctx, directory, digest, courier.do))
}

func show(digest io.Writer, page string) (err error) {
	if page != "" {
		_, err = io.WriteString(digest, page)
	}
	return err
}

// end records a step through await, removes its data, and returns the digest that suits the file.
func end(ctx context.Context, directory string, digest *os.File, await func(time.Duration, func()) bool) string {
	m, err := measureSpooled(ctx, directory)
	if ctx.Err() != nil {
		return "" // the job is being killed, and its epilog will find the data
	}
	if m == nil || m.log() == "" {
		_ = os.RemoveAll(directory) // else the epilog does
	}
	switch {
	case err != nil:
		return fmt.Sprintf("Pat has no digest of this step: %s\n", text.Printable(err.Error()))
	case m == nil:
		return ""
	case m.log() == "":
	case !await(recordPatience, func() { err = m.keep(); _ = os.RemoveAll(directory) }):
		m.notes = slices.Insert(m.notes, 0, "No job record has been written yet: "+stalled(m.log()))
	case err != nil:
		m.notes = slices.Insert(m.notes, 0, fmt.Sprintf("No job record was written: %v", err))
	}
	if m.run.Settings["PAT_RT_REPORT_SUMMARY"] == "0" {
		return ""
	}
	return m.digest(m.mayShowArguments(digest))
}

// measureSpooled returns nil for a step that is too slight to keep.
func measureSpooled(ctx context.Context, directory string) (*measured, error) {
	raw, err := convert.List(filepath.Join(directory, expdir.Raw))
	if err != nil || len(raw.Names()) == 0 {
		return nil, err
	}
	// In memory, since the disk may be full.
	var index bytes.Buffer
	if err := raw.Convert(ctx, &index, convert.Options{NamesOnly: true}); err != nil {
		return nil, err
	}
	e, err := ap2.Read(bytes.NewReader(index.Bytes()), int64(index.Len()), directory)
	if err != nil || isSlight(e) {
		return nil, err
	}
	e.SplitWaits()
	return measure(ctx, e)
}

func isSlight(e *experiment.Experiment) bool {
	setting := strings.ToLower(strings.ReplaceAll(e.Run.Settings["PAT_RT_MIN_TIME"], " ", ""))
	least, err := time.ParseDuration(setting)
	if err != nil {
		if least, err = time.ParseDuration(setting + "s"); err != nil {
			least = time.Second
		}
	}
	busy := map[int]time.Duration{}
	for _, p := range e.Processes {
		if busy[p.PE] += p.User + p.System; busy[p.PE] >= least {
			return false
		}
	}
	return !e.Run.UsesMPI || e.Run.PEs == 1
}
