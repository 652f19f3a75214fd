package test

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/object"
	"pat/internal/object/burst"
	"pat/internal/probe"
	"pat/internal/testkit"
	"pat/sampler/xf"
)

func init() { commands["bursts"] = bursts }

// bursts PATTERN prints, for each raw file that matches, how many bursts it has, and the functions in which they have events:
//
//	pe.0.xf bursts=12 paced=9 threads=2
//	pe.0.xf solve events=3000
func bursts(ts *testscript.TestScript, _ bool, arguments []string) {
	for _, path := range testkit.Must(filepath.Glob(ts.MkAbs(arguments[0]))) {
		raw := testkit.Must(new(xf.Reader).Read(path))
		places, threads, paced := map[uint64]int{}, map[int32]bool{}, 0
		for _, b := range raw.Bursts {
			for _, e := range b.AppendEvents(nil) {
				places[e.Place]++
			}
			threads[b.Thread], paced = true, paced+int(min(b.PaceTicks, 1))
		}
		fmt.Fprintf(ts.Stdout(), "%s bursts=%d paced=%d threads=%d\n", filepath.Base(path), len(raw.Bursts), paced, len(threads))
		events := map[string]int{}
		for _, m := range raw.Modules {
			manifest, _ := probe.ReadManifest(m.Path)
			if manifest == nil {
				continue
			}
			spans, file := testkit.Must(manifest.Map.Unpack()), testkit.Must(object.Open(manifest.Original))
			for place, count := range places {
				if old, inProbe := spans.Original(place - m.Bias - 1); inProbe {
					function, _ := file.FunctionAt(object.Addr(old))
					events[function.Name()] += count
				}
			}
			ts.Check(file.Close())
		}
		for _, name := range slices.Sorted(maps.Keys(events)) {
			fmt.Fprintf(ts.Stdout(), "%s %s events=%d\n", filepath.Base(path), name, events[name])
		}
	}
}

// burstsIn returns the unbroken runs that a traced executable has logged.
func burstsIn(t *testing.T, program, experiment string) (runs [][]burst.Step) {
	raw := testkit.Must(new(xf.Reader).Read(filepath.Join(experiment, "xf-files", "pe.0.xf")))
	manifest := testkit.Must(probe.ReadManifest(program))
	spans, file := testkit.Must(manifest.Map.Unpack()), testkit.Must(object.Open(manifest.Original))
	defer file.Close()
	replayer, bias := burst.Replayer{File: file}, raw.Modules[0].Bias
	for _, b := range raw.Bursts {
		var events []burst.Event
		for _, e := range b.AppendEvents(nil) {
			old, _ := spans.Original(e.Place - bias - 1)
			events = append(events, burst.Event{Address: object.Addr(old), IsMark: e.IsMark, Value: e.Value})
		}
		if len(events) != int(b.EventCount) {
			t.Errorf("%d events can be read, of %d", len(events), b.EventCount)
		}
		for _, run := range replayer.Replay(events, bias) {
			runs = append(runs, slices.Clone(run))
		}
	}
	return runs
}

var (
	listedLine    = regexp.MustCompile(`(?m)^(?:\w+ <(.*)>:| +(\w+):\t(.*))$`)
	listedOperand = regexp.MustCompile(`(-?0x\w+)?\((?:%(\w+))?(?:,%(\w+),(\d))?\)(?:.*# (\w+))?`)
	contextOrder  = strings.Fields("r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip")
)

func hexadecimal(word string) uint64 {
	value, _ := strconv.ParseUint(word, 16, 64)
	return value
}

// listedAddress works out an operand's address from what objdump says of its instruction.
func listedAddress(instruction string, registers []string) uint64 {
	m := listedOperand.FindStringSubmatch(instruction)
	if m == nil || strings.HasPrefix(instruction, "lea") || strings.Contains(instruction, "nop") {
		return 0
	}
	value := func(name string) uint64 {
		if strings.Contains(name, "mm") {
			name = "r11"
		}
		if name == "" {
			return 0
		}
		return hexadecimal(registers[slices.Index(contextOrder, name)])
	}
	if m[2] == "rip" {
		return hexadecimal(m[5])
	}
	displacement, _ := strconv.ParseInt(m[1], 0, 64)
	return uint64(displacement) + value(m[2]) + value(m[3])*hexadecimal(m[4])
}

// stepText gives an address on the stack as its distance from main's frame.
func stepText(address, data, frame uint64) string {
	if data > 1<<32 {
		data -= frame
	}
	return fmt.Sprintf("%x %x\n", address, data)
}

// Each burst must be a stretch of what the plain program is seen to run when it is stepped with the trap flag.
func TestBurstsAreWhatSingleStepsShow(t *testing.T) {
	needInstall(t)
	t.Parallel()
	source := testkit.Must(filepath.Abs("testdata/bursts/rounds.c"))
	for _, build := range []string{"gcc -O3", "clang -O2"} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			folder, words := t.TempDir(), strings.Fields(build)
			testkit.Run(t, folder, words[0], words[1], "-w", "-fno-pie", "-no-pie", "-fno-stack-protector", source, "-o", "app")
			listing, functionAt, function := map[uint64]string{}, map[uint64]string{}, ""
			for _, m := range listedLine.FindAllStringSubmatch(testkit.Run(t, folder, "objdump", "-d", "--no-show-raw-insn", "-j.text", "app"), -1) {
				if m[1] != "" {
					function = m[1]
				} else {
					listing[hexadecimal(m[2])], functionAt[hexadecimal(m[2])] = m[3], function
				}
			}
			frame, stepped, _ := strings.Cut(testkit.Run(t, folder, "./app", "step"), "\n")
			var rounds []string
			for line := range strings.Lines(stepped) {
				registers := strings.Fields(line)
				address := hexadecimal(registers[len(contextOrder)-1])
				if functionAt[address] == "round_of_work" &&
					(len(rounds) == 0 || strings.HasPrefix(rounds[0], fmt.Sprintf("%x ", address))) {
					rounds = append(rounds, "")
				}
				if instruction, isOwn := listing[address]; isOwn && len(rounds) > 0 {
					rounds[len(rounds)-1] += stepText(address, listedAddress(instruction, registers), hexadecimal(frame))
				}
			}
			if len(rounds) < 3 || rounds[0] != rounds[1] {
				t.Fatalf("%d rounds were stepped, or they differ", len(rounds))
			}
			truth := "\n" + strings.Repeat(rounds[0], 40)

			testkit.Run(t, folder, installed("pat-build"), "-T", "search", "-L", "round_of_work", "app")
			frame = testkit.Run(t, folder, "env", "PAT_RT_BURSTS=all", "PAT_RT_SAMPLING_INTERVAL=1000", "PAT_RT_EXPDIR_NAME=t",
				"PAT_RT_REPORT_METHOD=0", "./app+pat")
			seen, longest := map[string]bool{}, 0
			for _, run := range burstsIn(t, filepath.Join(folder, "app+pat"), filepath.Join(folder, "t")) {
				var text strings.Builder
				for _, step := range run {
					text.WriteString(stepText(uint64(step.Address), step.Data, hexadecimal(strings.TrimSpace(frame))))
					seen[functionAt[uint64(step.Address)]] = true
				}
				// The rounds come after main's own start.
				if strings.Contains(truth, "\n"+text.String()) {
					longest = max(longest, len(run))
				} else if !slices.ContainsFunc(run, func(s burst.Step) bool {
					return functionAt[uint64(s.Address)] == "main" && !strings.Contains(truth, fmt.Sprintf("\n%x ", uint64(s.Address)))
				}) {
					t.Fatalf("the program never runs\n%.2000s", &text)
				}
			}
			if longest < 3000 || !seen["small"] || !seen["search"] || !seen["depth"] || !seen["gather"] || !seen["main"] {
				t.Errorf("the longest burst has %d steps, and they lie in %v", longest, seen)
			}
		})
	}
}
