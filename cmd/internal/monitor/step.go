// Package monitor ends the steps that monitor mode measured: it joins their nodes, shows the digest, and keeps the record.
// docs/sites.md describes it.
package monitor

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"pat/internal/audience"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/reports"
	"pat/sampler"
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
		m.Notes = slices.Insert(m.Notes, 0, "No job record has been written yet: "+stalled(m.log()))
	case err != nil:
		m.Notes = slices.Insert(m.Notes, 0, fmt.Sprintf("No job record was written: %v", err))
	}
	if !m.settings().Flag("PAT_RT_REPORT_SUMMARY") {
		return ""
	}
	return m.Text(m.mayShowArguments(digest))
}

// mayShowArguments is false where other users could read them, since masking cannot know every secret.
// In a batch job, a launcher's pipe ends in the job's output file.
func (m *measured) mayShowArguments(digest *os.File) bool {
	status, err := digest.Stat()
	switch {
	case err != nil:
		return false
	case status.Mode().IsRegular():
		return audience.Of(audience.PathOf(digest), "") == audience.NoOne
	}
	return status.Mode()&fs.ModeCharDevice != 0 || m.Job == ""
}

// measured is a step's digest, and what its run says of itself.
type measured struct {
	*reports.Digest
	info reports.Info
}

func (m *measured) settings() settings.Values { return settings.Values(m.info.Settings).Monitored() }

// measureSpooled returns nil for a step that is too slight to keep.
func measureSpooled(ctx context.Context, directory string) (*measured, error) {
	raw, err := sampler.List(directory)
	if err != nil || len(raw.Names()) == 0 {
		return nil, err
	}
	// In memory, since the disk may be full.
	var index bytes.Buffer
	if err := sampler.Convert(ctx, &index, directory, sampler.ConvertOptions{Files: raw, NamesOnly: true}); err != nil {
		return nil, err
	}
	e, err := reports.Read(bytes.NewReader(index.Bytes()), int64(index.Len()), directory)
	if err != nil {
		return nil, err
	}
	m := &measured{info: e.Info()}
	if m.isSlight() {
		return nil, nil
	}
	if m.Digest, err = e.Digest(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *measured) isSlight() bool {
	return m.info.MostCPU < m.settings().Time("PAT_RT_MIN_TIME") && (!m.info.UsesMPI || m.info.PEs == 1)
}
