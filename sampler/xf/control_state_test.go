package xf

import (
	"bytes"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"pat/internal/testkit"
)

// Random lives of a process: it starts under some settings, calls PAT_record, and sleeps through a few commands or too many.
func TestAtForetellsTheRuntime(t *testing.T) {
	program := filepath.Join(t.TempDir(), "catch_up")
	testkit.Run(t, "testdata", "gcc", "-D_GNU_SOURCE", "-I../../runtime", "-I../../runtime/cpu/x86", "-I../../../internal",
		"-ffunction-sections", "-Wl,--gc-sections", "catch_up.c", "-o", program)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...uint64) uint64 { return choices[random.IntN(len(choices))] }
	var input []byte
	var foretold []ControlState
	for range 2000 {
		now, commands := uint64(1000), Commands{}
		state := ControlState{
			IsOn: uint32(pick(0, 1)), StartsNs: pick(0, now+random.Uint64N(400)), LeftNs: pick(Endless, 0, random.Uint64N(400), 3000),
			SinceNs: now,
		}
		for range 5 {
			state.IsOn ^= uint32(pick(0, 0, 1))
			state.settle(now)
			for range pick(0, 1, 2, 3, 5, 70) {
				now += 4 * random.Uint64N(20)
				command := pick(uint64(Recording), uint64(Paused))
				if random.IntN(60) == 0 {
					command = pick(uint64(Stopped), uint64(Cancelled))
				}
				commands.Latest[commands.Count%uint64(len(commands.Latest))] = now + command
				commands.Count++
			}
			now += 4 * pick(0, random.Uint64N(50))
			input = append(input, slices.Concat(bytesOf(now), bytesOf(state), bytesOf(commands))...)
			state = state.At(now, &commands)
			foretold = append(foretold, state)
		}
	}
	command := exec.Command(program)
	command.Stdin = bytes.NewReader(input)
	output, err := command.Output()
	reached := view[ControlState](output)
	if err != nil || len(reached) != len(foretold) {
		t.Fatalf("got %d of %d states: %v", len(reached), len(foretold), err)
	}
	var seen [controls]int
	for i, want := range reached {
		if want.State >= Stopped {
			want.LeftNs = foretold[i].LeftNs // it means nothing any more
		}
		if seen[want.State]++; foretold[i] != want {
			t.Fatalf("step %d: the runtime reaches %+v, and At gives %+v", i, want, foretold[i])
		}
	}
	if slices.Min(seen[:]) < 100 {
		t.Errorf("the states came up %v times", seen)
	}
}
