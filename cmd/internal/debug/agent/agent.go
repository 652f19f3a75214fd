// Package agent is the part of pat-debug that runs beside each rank. It carries gdb's machine interface to the prompt,
// and sees to it that the rank runs on when the prompt or gdb is gone. So it is a process, in a session of its own.
package agent

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
)

// Halt is the one command that the agent carries out itself. gdb would send SIGINT, which a program may block or wait
// for, and which kills it if it is still pending at a detach.
const Halt = "-exec-interrupt\n"

var resumed = regexp.MustCompile(`^\d*\^running`)

// Serve runs gdb for the prompt until the rank is let go or ends. It calls started when gdb first resumes the rank.
func (m Meeting) Serve(card Card, started func()) error {
	signal.Ignore(syscall.SIGPIPE) // gdb inherits this, and so lives to detach if the agent is killed
	ending := make(chan os.Signal, 1)
	rank, err := os.FindProcess(card.PID)
	if err != nil {
		return err
	}
	prompt, err := m.accept(card)
	if err != nil {
		return err
	}
	defer prompt.Close()
	signal.Notify(ending, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	wire, held, err := newTripwire()
	if err != nil {
		return err
	}
	// With threads, gdb would lose its hold on the rank before it closed the tripwire.
	gdb := exec.Command("gdb", "--interpreter=mi2", "-nx", "-q", "-iex", "maint set worker-threads 0")
	gdb.ExtraFiles = []*os.File{held}
	input, _ := gdb.StdinPipe() // these fail as Start does
	output, _ := gdb.StdoutPipe()
	if err := gdb.Start(); err != nil {
		return err
	}
	held.Close()

	var isRunning, isHalting, isLeaving, needsRepair bool
	halt := func() {
		if isRunning && !isHalting {
			isHalting = rank.Signal(syscall.SIGSTOP) == nil
		}
	}
	leave := func() {
		isLeaving = true
		halt()
		fmt.Fprint(input, "-target-detach\n")
	}
	for commands, records := lines(prompt), lines(output); records != nil; {
		select {
		case <-ending:
			leave()
		case command, isOpen := <-commands:
			switch {
			case !isOpen:
				commands = nil
				leave()
			case command == Halt:
				halt()
			case !isLeaving:
				fmt.Fprint(input, command)
			}
		case record, isOpen := <-records:
			switch {
			case !isOpen:
				records = nil
			case strings.HasPrefix(record, "=thread-group-started"):
				wire.arm(card.PID)
			case strings.HasPrefix(record, "=thread-group-exited"):
				needsRepair = wire.disarm()
				input.Close()
			case strings.HasPrefix(record, "^error") && isLeaving: // it never attached
				input.Close()
			case strings.HasPrefix(record, "*stopped"):
				isRunning, isHalting = false, isHalting && !strings.Contains(record, `signal-name="SIGSTOP"`)
			case resumed.MatchString(record):
				started()
				if isRunning = true; isLeaving {
					halt()
				}
			}
			fmt.Fprint(prompt, record)
		}
	}
	_ = gdb.Wait() // how it ended makes no difference
	if needsRepair = wire.disarm() || needsRepair; needsRepair {
		err = repair(card.PID)
	}
	if needsRepair || isHalting {
		_ = rank.Signal(syscall.SIGCONT) // it may have ended
	}
	return err
}

// lines drops a last line that was cut short.
func lines(from io.Reader) <-chan string {
	all := make(chan string)
	go func() {
		defer close(all)
		reader := bufio.NewReader(from)
		for line, err := reader.ReadString('\n'); err == nil; line, err = reader.ReadString('\n') {
			all <- line
		}
	}()
	return all
}
