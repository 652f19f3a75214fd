package debug

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"pat/cmd/internal/debug/agent"
)

// rank is one process and its gdb. One goroutine uses it at a time.
type rank struct {
	agent.Card
	job        *job
	connection *tls.Conn
	records    chan record
	token      int

	isRunning, isGone bool
	stop              map[string]string // the fields of the last stop
	hits, compared    int               // how often it has stopped at a breakpoint; the last of those that assert has seen
	place             string            // that stop in words, once worked out; or why it is gone
}

const lost = "its gdb has ended"

var errRunning = errors.New("still running; use wait or halt")

func newRank(j *job, card agent.Card, connection *tls.Conn) *rank {
	r := &rank{Card: card, job: j, connection: connection, records: make(chan record, 64)}
	go readRecords(connection, r.records)
	return r
}

var setup = []string{
	"set confirm off", "set width 0", "set height 0", "set debuginfod enabled off", "set print thread-events off",
	"set breakpoint pending off", "set max-value-size unlimited", "set print frame-arguments presence",
	"set print max-depth unlimited",
	"set may-call-functions off", // a call that is cut short wrecks the rank
	"set displaced-stepping off", // it leaves the rank in borrowed code if gdb dies
	"handle all nostop noprint pass", "handle SIGINT nostop noprint pass", "handle SIGSTOP stop print nopass",
	"handle SIGSEGV SIGBUS SIGFPE SIGILL SIGABRT SIGSYS stop print pass",
}

// begin attaches, and takes a rank that is about to start to its main program.
func (r *rank) begin(ctx context.Context) error {
	for _, command := range setup {
		r.send(console(command)) // an older gdb lacks some
	}
	if _, err := r.do(ctx, fmt.Sprint("-target-attach ", r.PID)); err != nil {
		return fmt.Errorf("gdb cannot attach: %w (pat-stack %d tells why)", err, r.PID)
	}
	if !r.job.isOwn {
		return nil
	}
	if _, err := r.do(ctx, console("tcatch exec")); err != nil {
		return err
	}
	if err := r.advance(ctx); err != nil {
		return err
	}
	for _, main := range []string{"MAIN__", "main"} {
		if _, err := r.do(ctx, "-break-insert -t --qualified "+main); err == nil {
			return r.advance(ctx)
		}
	}
	return ctx.Err()
}

// take keeps track of the rank's state.
func (r *rank) take(next record, isOpen bool) {
	switch {
	case !isOpen && !r.isGone:
		r.isRunning, r.isGone, r.place = false, true, lost
	case next.class == "^running":
		r.isRunning = true
	case next.class == "*stopped":
		r.isRunning, r.stop, r.place = false, fields(next.results), ""
		if r.isAtBreakpoint() {
			r.hits++
		} else if strings.HasPrefix(r.stop["reason"], "exited") {
			status, _ := strconv.ParseInt(r.stop["exit-code"], 8, 0)
			r.isGone, r.place = true, "ended with "+cmp.Or(r.stop["signal-name"], fmt.Sprint("status ", status))
		}
	}
}

func (r *rank) isAtBreakpoint() bool {
	return !r.isGone && !r.isRunning && r.stop["reason"] == "breakpoint-hit" && r.stop["disp"] != "del"
}

// catchUp takes what has come, without waiting.
func (r *rank) catchUp() {
	for !r.isGone {
		select {
		case next, isOpen := <-r.records:
			r.take(next, isOpen)
		default:
			return
		}
	}
}

// send does not wait for the answer. A failure shows as the end of the records.
func (r *rank) send(command string) { fmt.Fprintln(r.connection, command) }

// do carries out a command of the machine interface. It does not wait for a rank that this resumes.
func (r *rank) do(ctx context.Context, command string) (record, error) {
	if r.catchUp(); r.isRunning {
		return record{}, errRunning
	} else if ctx.Err() != nil {
		return record{}, ctx.Err()
	}
	r.token++
	r.send(strconv.Itoa(r.token) + command)
	for !r.isGone {
		select {
		case <-ctx.Done():
			return record{}, ctx.Err()
		case next, isOpen := <-r.records:
			if r.take(next, isOpen); next.token != strconv.Itoa(r.token) {
				continue
			} else if next.class == "^error" {
				return next, errors.New(fields(next.results)["msg"])
			}
			return next, nil
		}
	}
	return record{}, errors.New(r.place)
}

// await returns once the rank is not running.
func (r *rank) await(ctx context.Context) error {
	for r.catchUp(); r.isRunning; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case next, isOpen := <-r.records:
			r.take(next, isOpen)
		}
	}
	return nil
}

func (r *rank) advance(ctx context.Context) error {
	if _, err := r.do(ctx, "-exec-continue"); err != nil {
		return err
	}
	return r.await(ctx)
}

func (r *rank) halt() { fmt.Fprint(r.connection, agent.Halt) }

// release returns when the agent has let the rank go.
func (r *rank) release(ctx context.Context) error {
	_ = r.connection.CloseWrite() // it may be closed
	if !r.isGone {
		r.isRunning, r.isGone, r.place = false, true, "released"
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case _, isOpen := <-r.records:
			if !isOpen {
				return nil
			}
		}
	}
}

var mpiRoutine = regexp.MustCompile(`^P?(MPI_\w+)|^p?(mpi_\w+)`)

// where says why and where the rank stopped. The first time, it selects the frame of the user's own code.
func (r *rank) where(ctx context.Context) (string, error) {
	if r.catchUp(); r.isRunning {
		return "running", nil
	} else if r.place == lost {
		return "", errors.New(lost)
	} else if r.place != "" {
		return r.place, nil
	}
	frame, why, callee := r.stop, "stopped", ""
	switch reason := r.stop["reason"]; {
	case reason == "" || reason == "signal-received" || r.stop["new"] != "":
		if signal := r.stop["signal-name"]; signal != "" && signal != "SIGSTOP" {
			why = signal
		} else if r.stop["new"] != "" {
			why = fmt.Sprintf("%s went from %s to %s", r.stop["exp"], r.stop["old"], r.stop["new"])
		} else {
			_, _ = r.do(ctx, "-thread-select 1") // unless it has ended
		}
		var err error
		if frame, callee, err = r.selectOwnFrame(ctx); err != nil {
			return "", err
		}
	case r.isAtBreakpoint():
		why = "breakpoint " + r.stop["bkptno"]
	case r.stop["return-value"] != "":
		why = "returned " + r.stop["return-value"]
	}
	if r.place = why + " in " + callee + frame["func"]; frame["line"] != "" {
		r.place += " at " + filepath.Base(frame["file"]) + ":" + frame["line"]
	}
	return r.place, nil
}

// selectOwnFrame goes by source files: those of a distribution's libraries have no absolute path.
func (r *rank) selectOwnFrame(ctx context.Context) (own map[string]string, callee string, err error) {
	stack, err := r.do(ctx, "-stack-list-frames 0 99")
	if err != nil {
		return nil, "", err
	}
	var inner string
	for _, results := range strings.Split(stack.results, "frame={")[1:] {
		frame := fields(results)
		if own == nil {
			own = frame
		}
		if filepath.IsAbs(frame["fullname"]) && !strings.HasPrefix(frame["func"], "PMPI_") {
			if inner != "" {
				callee = mpiRoutine.ReplaceAllString(inner, "$1$2") + ", called by "
			}
			_, err := r.do(ctx, "-stack-select-frame "+frame["level"])
			return frame, callee, err
		}
		if frame["func"] != "??" {
			inner = frame["func"]
		}
	}
	return own, "", nil
}
