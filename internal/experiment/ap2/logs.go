package ap2

import (
	"archive/zip"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/klauspost/compress/flate"

	"pat/internal/experiment"
)

// A log is a member of its own, which is written and read as a stream. It is thus free of the limits on the others.
const logMember = "logs/%d/%d.%d"

// logPlace is where a member's name says that its log belongs.
type logPlace struct {
	block, process int
	thread         int32
}

func (p logPlace) name() string { return fmt.Sprintf(logMember, p.block, p.process, p.thread) }

func placeOfLog(name string) (p logPlace, isLog bool) {
	if name == "" || name[0] != logMember[0] {
		return p, false
	}
	_, err := fmt.Sscanf(name, logMember, &p.block, &p.process, &p.thread)
	return p, err == nil && p.name() == name
}

func (w *Writer) putLog(block int, l experiment.Log) error {
	if w.streamer == nil {
		w.streamer, _ = flate.NewWriter(nil, flate.BestSpeed) // fails only for a bad level
		w.archive.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) {
			w.streamer.Reset(to)
			return w.streamer, nil
		})
	}
	content, err := w.archive.Create(logPlace{block, l.Process, l.Thread}.name())
	if err != nil {
		return err
	}
	var data []byte
	var last experiment.Event
	return l.Read(func(events []experiment.Event) error {
		data = data[:0]
		for i := range events {
			data = appendEvent(data, &events[i], &last)
		}
		_, err := content.Write(data)
		return err
	})
}

// Most numbers are steps from the last event that had them.
func appendEvent(data []byte, e, last *experiment.Event) []byte {
	length := e.Length
	if e.Kind.IsDetail() {
		length -= last.Length
	}
	data = appendNumbers(data, int64(e.Kind), int64(e.Context), int64(e.Start-last.Start), int64(length))
	last.Start, last.Length = e.Start, e.Length
	if e.Kind != experiment.Call {
		data = appendNumbers(data, e.Amount)
	}
	if e.Kind.HasEnvelope() {
		data = appendNumbers(data, int64(e.Communicator-last.Communicator), int64(e.Request), int64(e.Peer), int64(e.Tag))
		last.Communicator = e.Communicator
	}
	if e.Kind == experiment.Collective {
		data = appendNumbers(data, int64(e.Rank), int64(e.Size), int64(e.Operation))
	}
	return data
}

const longestEvent = 12 * binary.MaxVarintLen64

func (d *decoder) event(e, last *experiment.Event) {
	*e = experiment.Event{Kind: experiment.EventKind(d.index(math.MaxUint8)), Context: d.index(math.MaxInt32),
		Start: last.Start + time.Duration(d.number()), Length: time.Duration(d.number())}
	if e.Kind.IsDetail() {
		e.Length += last.Length
	}
	last.Start, last.Length = e.Start, e.Length
	if e.Kind != experiment.Call {
		e.Amount = d.number()
	}
	if e.Kind.HasEnvelope() {
		last.Communicator += uint64(d.number())
		e.Communicator, e.Request, e.Peer, e.Tag = last.Communicator, uint64(d.number()), int32(d.number()), int32(d.number())
	}
	if e.Kind == experiment.Collective {
		e.Rank, e.Size, e.Operation = d.index(math.MaxInt32), d.index(math.MaxInt32), experiment.Operation(d.index(math.MaxUint8))
	}
}

func (b block) Logs() (logs []experiment.Log, err error) {
	if b.archive.members[eventsMember(b.number)] != nil {
		return b.callsOfVersion1()
	}
	for _, place := range b.archive.logs[b.number] {
		l := experiment.Log{Process: place.process, Thread: place.thread, Read: func(visit func([]experiment.Event) error) error {
			return b.readLog(place.name(), visit)
		}}
		if err := b.tables.CheckLog(l); err != nil {
			return nil, b.archive.damaged(fmt.Errorf("%s: %w", place.name(), err))
		}
		logs = append(logs, l)
	}
	slices.SortFunc(logs, func(a, b experiment.Log) int {
		return cmp.Or(cmp.Compare(a.Process, b.Process), cmp.Compare(a.Thread, b.Thread))
	})
	return slices.CompactFunc(logs, func(a, b experiment.Log) bool { return a.Process == b.Process && a.Thread == b.Thread }), nil
}

func (b block) readLog(name string, visit func([]experiment.Event) error) error {
	damaged := func(err error) error { return b.archive.damaged(fmt.Errorf("%s: %w", name, err)) }
	content, err := b.archive.members[name].Open()
	if err != nil {
		return damaged(err)
	}
	defer content.Close()
	buffer, events := make([]byte, 8*experiment.EventsInPiece), []experiment.Event{}
	var last experiment.Event
	for d, isWhole := (decoder{}), false; !isWhole; {
		kept := copy(buffer, d.data[d.at:])
		count, err := content.Read(buffer[kept:])
		if isWhole = err == io.EOF; err != nil && !isWhole {
			return damaged(err)
		}
		for d, events = (decoder{data: buffer[:kept+count]}), events[:0]; d.more() && (isWhole || len(d.data)-d.at >= longestEvent); {
			events = append(events, experiment.Event{})
			d.event(&events[len(events)-1], &last)
		}
		if d.failed {
			return damaged(errNumbers)
		}
		if err := b.tables.CheckEvents(events); err != nil {
			return damaged(err)
		}
		if err := visit(events); err != nil {
			return err
		}
	}
	return nil
}

// callsOfVersion1 reads a member that holds the calls of all of a block's threads.
func (b block) callsOfVersion1() (logs []experiment.Log, err error) {
	var found []experiment.Log
	decode := func(d *decoder, _ []experiment.Event) []experiment.Event {
		events := make([]experiment.Event, d.count())
		var thread int32
		var start time.Duration
		found = found[:0]
		for first, i := 0, 0; i < len(events); i++ {
			if step := int32(d.number()); step != 0 || i == 0 {
				thread, first, found = thread+step, i, append(found, experiment.Log{})
			}
			events[i].Context = d.index(math.MaxInt32)
			start += time.Duration(d.number())
			events[i].Start, events[i].Length = start, time.Duration(d.number())
			found[len(found)-1] = experiment.LogOf(thread, events[first:i+1]...)
		}
		return events
	}
	check := func(process int, events []experiment.Event) error {
		for _, l := range found {
			l.Process = process
			if err := b.tables.CheckLog(l); err != nil {
				return err
			}
			logs = append(logs, l)
		}
		return b.tables.CheckEvents(events)
	}
	err = each(b, eventsMember(b.number), decode, check, func(int, []experiment.Event) error { return nil })
	return logs, err
}
