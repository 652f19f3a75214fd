package write

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"pat/internal/experiment"
	"pat/internal/experiment/replay"
	"pat/reports/internal/scan"
	"pat/reports/internal/timeline"
)

// Trace streams a run's events as Trace Event JSON, an event on each line, and then its messages as flows.
func Trace(ctx context.Context, w io.Writer, e *experiment.Experiment, progress scan.Progress) error {
	t := tracer{Writer: bufio.NewWriterSize(w, 64<<10), e: e, names: timeline.NewNames(e), members: map[experiment.ContextID]string{},
		named: experiment.None}
	pid := 1 // viewers want ids that no two threads of a job share
	for i := range e.Processes {
		t.pids, pid = append(t.pids, pid), pid+len(e.Processes[i].Threads)+len(e.Processes[i].Streams)
	}
	err := scan.InOrder(ctx, e.Blocks, progress, "Writing the trace", func(block experiment.Block) error {
		logs, err := block.Logs()
		for i := 0; i < len(logs) && err == nil; i++ {
			err = t.log(ctx, logs[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	if !t.hasBegun {
		return timeline.ErrNoEvents
	}
	if err := replay.Messages(ctx, e, t.flow); err != nil {
		return err
	}
	fmt.Fprint(t, "\n]}\n")
	return t.Flush()
}

// tracer leaves errors of writing to its Writer, which keeps the first.
type tracer struct {
	*bufio.Writer
	e        *experiment.Experiment
	names    timeline.Names
	members  map[experiment.ContextID]string // the name and the category of an event
	pids     []int
	named    int // the latest process
	flows    int64
	hasBegun bool
}

func (t *tracer) event(format string, arguments ...any) {
	separator := ",\n"
	if !t.hasBegun {
		separator, t.hasBegun = `{"displayTimeUnit":"ns","traceEvents":[`+"\n", true
	}
	_, _ = t.WriteString(separator)
	fmt.Fprintf(t, format, arguments...)
}

func micro(d time.Duration) string {
	return fmt.Sprintf("%d.%03d", d.Microseconds(), int(d%time.Microsecond))
}

func (t *tracer) log(ctx context.Context, l experiment.Log) error {
	pid, isNamed := t.pids[l.Process], false
	var call experiment.Event // waits for its details
	var sums arguments
	end := func() {
		if isNamed {
			t.event(`{"ph":"X","pid":%d,"tid":%d,"ts":%s,"dur":%s,%s%s}`, pid, pid+int(l.Thread), micro(call.Start), micro(call.Length),
				t.name(call.Context), sums.member())
		}
	}
	err := t.e.Aligned(l).Read(func(events []experiment.Event) error {
		for i := range events {
			event := &events[i]
			if event.Kind.IsStretch() {
				if end(); !isNamed {
					t.nameLane(l)
				}
				call, sums, isNamed = *event, arguments{}, true
			}
			if event.Start == call.Start {
				sums.add(t.e, event)
			}
		}
		_, failure := t.Write(nil)
		return cmp.Or(ctx.Err(), failure)
	})
	end()
	return err
}

func (t *tracer) nameLane(l experiment.Log) {
	pid := t.pids[l.Process]
	if t.named != l.Process {
		t.named = l.Process
		t.event(`{"ph":"M","pid":%d,"name":"process_name","args":{"name":%s}}`, pid, quoted(t.names.Process(l.Process)))
		t.event(`{"ph":"M","pid":%d,"name":"process_sort_index","args":{"sort_index":%d}}`, pid, l.Process)
	}
	t.event(`{"ph":"M","pid":%d,"tid":%d,"name":"thread_name","args":{"name":%s}}`, pid, pid+int(l.Thread), quoted(t.e.LaneName(l)))
}

func (t *tracer) name(id experiment.ContextID) string {
	if t.members[id] == "" {
		name, group := t.names.Of(id)
		t.members[id] = fmt.Sprintf(`"name":%s,"cat":%s`, quoted(name), quoted(group))
	}
	return t.members[id]
}

// flow draws an arrow between the slices that hold its two moments, so those lie just inside the calls.
func (t *tracer) flow(m replay.Message) {
	t.flows++
	from, to := t.pids[m.Send.Process], t.pids[m.Receive.Process]
	arrival := max(m.Receive.End-1, m.Receive.Start, m.Send.Start)
	t.event(`{"ph":"s","pid":%d,"tid":%d,"ts":%s,"id":%d,"name":"message","cat":"MPI","args":{"bytes":%d,"tag":%d}}`,
		from, from+int(m.Send.Thread), micro(m.Send.Start), t.flows, m.Bytes, m.Tag)
	t.event(`{"ph":"f","bp":"e","pid":%d,"tid":%d,"ts":%s,"id":%d,"name":"message","cat":"MPI"}`,
		to, to+int(m.Receive.Thread), micro(arrival), t.flows)
}

// arguments sums up the details of a call.
type arguments struct {
	amounts [len(argumentNames)]int64
	file    string
}

var argumentNames = [...]string{experiment.Polls: "calls", experiment.FileRead: "bytes_read", experiment.FileWrite: "bytes_written",
	experiment.Send: "bytes_sent", experiment.Receive: "bytes_received", experiment.Collective: "bytes_contributed"}

func (a *arguments) add(e *experiment.Experiment, event *experiment.Event) {
	if int(event.Kind) < len(argumentNames) {
		a.amounts[event.Kind] += event.Amount
	}
	if c := e.Contexts[event.Context]; c.Kind == experiment.KindFile {
		a.file = e.Name(c)
	}
}

func (a *arguments) member() (text string) {
	for kind, name := range argumentNames {
		if name != "" && a.amounts[kind] > 0 {
			text += fmt.Sprintf(`,"%s":%d`, name, a.amounts[kind])
		}
	}
	if a.file != "" {
		text += `,"file":` + quoted(a.file)
	}
	if text == "" {
		return ""
	}
	return `,"args":{` + text[1:] + "}"
}
