// Package otf2 writes a trace as an archive of the Open Trace Format 2, release 3.0, which Vampir and others read.
//
// An archive NAME is an anchor, NAME.otf2; the definitions, NAME.def; and a folder NAME, with the events of each location.
// The events are written first, and what they refer to is defined afterwards.
package otf2

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"

	"pat/internal/experiment"
	"pat/internal/version"
	"pat/reports/internal/scan"
	"pat/reports/internal/timeline"
)

// Create starts a file of the archive, which is whole once the next is started. Its name is the archive's and this ending.
type Create func(ending string) (io.Writer, error)

const eventChunk = 1 << 20

// Write streams the archive.
func Write(ctx context.Context, create Create, e *experiment.Experiment, progress scan.Progress) error {
	logs, err := e.Logs()
	if err != nil {
		return err
	}
	if len(logs) == 0 {
		return timeline.ErrNoEvents
	}
	a := &archive{e: e, create: create, definitions: newDefinitions(e)}
	for i, l := range logs {
		if progress != nil {
			progress("Writing the trace", i, len(logs))
		}
		if i == 0 || l.Process != logs[i-1].Process {
			end := i + 1
			for end < len(logs) && logs[end].Process == l.Process {
				end++
			}
			if err := a.findTeams(ctx, logs[i:end]); err != nil {
				return err
			}
		}
		if err := a.addLocation(ctx, l); err != nil {
			return err
		}
	}
	// Each rank must have a location, though it recorded nothing.
	for pe := 0; len(a.byIdentity) > 0 && pe < e.Run.PEs; pe++ {
		if _, isThere := a.ranks[pe]; !isThere {
			a.ranks[pe] = len(a.locations)
			if err := a.writeLocation(location{process: experiment.None, pe: pe, name: "thread 0"}, func(*chunks) error { return nil }); err != nil {
				return err
			}
		}
	}
	return a.finish()
}

type archive struct {
	*definitions
	e      *experiment.Experiment
	create Create
	spare  fields
}

func (a *archive) addLocation(ctx context.Context, l experiment.Log) error {
	here := location{process: l.Process, pe: a.e.Processes[l.Process].PE, thread: l.Thread, name: a.e.LaneName(l), first: len(a.locations)}
	if last := len(a.locations) - 1; last >= 0 && a.locations[last].process == l.Process {
		here.first = a.locations[last].first
	}
	if _, isThere := a.ranks[here.pe]; !isThere {
		a.ranks[here.pe] = here.first
	}
	return a.writeLocation(here, func(file *chunks) error {
		w := eventWriter{chunks: file, definitions: a.definitions, location: here, collectives: map[uint64]experiment.Event{}}
		err := a.e.Aligned(l).Read(func(events []experiment.Event) error {
			for i := range events {
				w.add(&events[i])
			}
			if file.err != nil {
				return file.err
			}
			return ctx.Err()
		})
		w.leaveUntil(undefined)
		a.length = max(a.length, w.now)
		return err
	})
}

func (a *archive) writeLocation(l location, write func(*chunks) error) error {
	number := len(a.locations)
	err := a.writeFile(fmt.Sprintf("/%d.evt", number), eventChunk, func(file *chunks) error {
		err := write(file)
		l.events = file.events
		return err
	})
	if a.locations = append(a.locations, l); err != nil {
		return err
	}
	return a.writeFile(fmt.Sprintf("/%d.def", number), eventChunk, func(*chunks) error { return nil }) // readers look for it
}

func (a *archive) writeFile(ending string, chunkSize int, write func(*chunks) error) error {
	w, err := a.create(ending)
	if err != nil {
		return err
	}
	file := newChunks(w, chunkSize, a.spare)
	if err := write(file); err != nil {
		return err
	}
	a.spare = file.chunk
	return file.close()
}

func (a *archive) finish() error {
	// A record must fit in a chunk, and a group lists every rank.
	const usual, most, perRank = 4 << 20, 16 << 20, 5
	chunkSize, records := usual, a.records()
	if perRank*a.e.Run.PEs > usual {
		chunkSize = most
	}
	if err := a.writeFile(".def", chunkSize, func(file *chunks) error {
		for _, r := range records {
			if len(r.fields) > chunkSize-64 {
				return fmt.Errorf("OTF2 cannot define a group of %d ranks; use -f trace", a.e.Run.PEs)
			}
			file.record(r.kind, r.fields)
		}
		return nil
	}); err != nil {
		return err
	}
	w, err := a.create(".otf2")
	if err != nil {
		return err
	}
	const anchorVersion, traceFormat, posix, uncompressed = 3, 2, 1, 1
	id := fnv.New64a()
	fmt.Fprint(id, a.e.Origin.Job, a.e.Run.Start.UnixNano(), a.length)
	none := make([]byte, 4) // properties; snapshots; thumbnails
	_, err = w.Write(fields{chunkHeader, littleEndian}.text("OTF2").bytes(anchorVersion, traceFormat, 3, 0, 2).
		word(eventChunk).word(uint64(chunkSize)).bytes(posix, uncompressed).word(uint64(len(a.locations))).word(uint64(len(records))).
		text(a.e.Processes[0].Host).text("Pat "+version.Number).text(a.e.Run.Original).
		bytes(none...).word(id.Sum64()).bytes(none...).bytes(none...).bytes(endOfFile, endOfBuffer, 0))
	return err
}
