package test

import (
	"bytes"
	"cmp"
	"debug/elf"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"golang.org/x/sys/unix"

	"pat/internal/experiment"
	"pat/internal/testkit"
)

// These tests trace all the functions and loops of what is installed on the machine. To take every file of up to 8 MiB:
//
//	go test ./test -run TestSweep -sweep 8 -timeout 0 -v
var sweepSize = flag.Int64("sweep", 0, "trace every installed program and library of up to so many MiB, not a sample")

// What the suite takes.
const sampleCount, sampleSize = 4, 256 << 10

// sweep checks some of the items, or all. Each begins with the path of a file.
func sweep(t *testing.T, items [][]string, check func(t *testing.T, folder string, item []string)) {
	t.Parallel()
	items = slices.DeleteFunc(items, func(item []string) bool {
		info, err := os.Stat(item[0])
		return err != nil || info.Size() > cmp.Or(*sweepSize<<20, sampleSize)
	})
	if *sweepSize == 0 {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		items = items[:min(len(items), sampleCount)]
	}
	if len(items) == 0 {
		t.Fatal("there is nothing to trace")
	}
	for _, item := range items {
		t.Run(filepath.Base(item[0]), func(t *testing.T) { check(t, t.TempDir(), item) })
	}
}

// installedFiles returns the regular files that match a pattern and pass a test.
func installedFiles(pattern string, wanted func(*elf.File) bool) (items [][]string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := elf.Open(path); err == nil {
			if wanted(file) {
				items = append(items, []string{path})
			}
			file.Close()
		}
	}
	return items
}

// isDynamic tells that glibc's loader starts a program, and so will stop short of running it when asked to.
func isDynamic(file *elf.File) bool {
	section := file.Section(".interp")
	if section == nil {
		return false
	}
	interpreter, _ := section.Data()
	return bytes.Contains(interpreter, []byte("/ld-linux-x86-64.so"))
}

// traceAll writes folder/traced. Libraries is the value of the variable that says which of them to leave alone.
func traceAll(t *testing.T, folder, program, libraries string) (traced, summary string) {
	summary = testkit.Run(t, folder, "env", experiment.LibrariesVariable+"="+libraries,
		installed("pat-build"), "-u", "-L", "all", program, "traced")
	for _, line := range regexp.MustCompile(`(?m)^Tracing .*|^  \S+ in \S+: .*`).FindAllString(summary, -1) {
		t.Log(line)
	}
	return filepath.Join(folder, "traced"), summary
}

// checkLoads has the loader map a program and bind every relocation, but run no code of the program's.
func checkLoads(t *testing.T, plain, traced string, preloaded ...string) {
	load := func(program string, preloaded ...string) (listing string, problems int) {
		command := exec.Command(program)
		command.Env = []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1", "LD_WARN=1", "LD_PRELOAD=" + strings.Join(preloaded, ":")}
		output, err := command.CombinedOutput()
		if err != nil && program == plain {
			t.Skipf("it does not load as it is: %v\n%s", err, output)
		} else if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output), len(regexp.MustCompile(`undefined symbol|not found|ERROR`).FindAll(output, -1))
	}
	before, old := load(plain)
	if after, now := load(traced, preloaded...); now > old {
		t.Errorf("it loaded as\n%s\nand now loads as\n%s", before, after)
	}
}

func TestSweepProgramsLoad(t *testing.T) {
	needInstall(t)
	sweep(t, installedFiles("/usr/bin/*", isDynamic), func(t *testing.T, folder string, item []string) {
		// The loader ignores its variables in a privileged program, which would then run.
		if info, _ := os.Stat(item[0]); info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0 || hasCapabilities(item[0]) {
			t.Skip("it is privileged")
		}
		traced, _ := traceAll(t, folder, item[0], "*")
		checkLoads(t, item[0], traced)
	})
}

func hasCapabilities(path string) bool {
	_, err := unix.Getxattr(path, "security.capability", nil)
	return err == nil
}

func TestSweepLibrariesLoad(t *testing.T) {
	needInstall(t)
	host := t.TempDir()
	if err := os.WriteFile(filepath.Join(host, "host.c"), []byte("int main(void) {}\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, host, "gcc", "-c", "host.c")
	libc := strings.TrimSpace(testkit.Run(t, host, "gcc", "-print-file-name=libc.so.6"))
	isLibrary := func(file *elf.File) bool { return !isDynamic(file) }
	libraries := installedFiles(filepath.Join(filepath.Dir(libc), "lib*.so.*"), isLibrary)
	sweep(t, libraries, func(t *testing.T, folder string, item []string) {
		plain := filepath.Join(folder, "plain")
		testkit.Run(t, folder, "gcc", filepath.Join(host, "host.o"), "-Wl,--no-as-needed,--allow-shlib-undefined", item[0], "-o", plain)
		name, _, _ := strings.Cut(filepath.Base(item[0]), ".so")
		name, _, _ = strings.Cut(name, "-") // its soname may lack a version that its file has
		traced, summary := traceAll(t, folder, plain, name+"*=USER,*")
		if !strings.Contains(summary, " in "+name) {
			t.Skip("it has no code of its own")
		}
		objects, _ := filepath.Glob(filepath.Join(traced+".lib", "*"))
		if regexp.MustCompile(`(?m)^Tracing .* in `+regexp.QuoteMeta(name)).MatchString(summary) && objects == nil {
			t.Error("it has no probe object")
		}
		checkLoads(t, plain, traced, objects...)
	})
}

// safeCommands reads the list of what may be run.
func safeCommands(t *testing.T) (commands [][]string) {
	list, err := os.ReadFile("testdata/common/sweep.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(list)) {
		names, arguments, isCommand := strings.Cut(line, ": ")
		words, err := shlex.Split(arguments)
		if !isCommand || line[0] == '#' {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		for name := range strings.FieldsSeq(names) {
			path, _ := filepath.EvalSymlinks("/usr/bin/" + name)
			if installedFiles(path, isDynamic) != nil {
				commands = append(commands, append([]string{"/usr/bin/" + name}, words...))
			}
		}
	}
	return commands
}

func TestSweepProgramsRunAsBefore(t *testing.T) {
	needInstall(t)
	var text strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		fmt.Fprintf(&text, "%d %x %s %.3f\n", random.IntN(1000), random.Uint32(), "abcdefghij"[random.IntN(10):], random.Float64())
	}
	sweep(t, safeCommands(t), func(t *testing.T, folder string, words []string) {
		if err := os.WriteFile(filepath.Join(folder, "text"), []byte(text.String()), 0o666); err != nil {
			t.Fatal(err)
		}
		experiment := filepath.Join(t.TempDir(), "experiment")
		run := func(program string) string {
			var output, messages bytes.Buffer
			command := &exec.Cmd{Path: program, Args: words, Dir: folder, Stdout: &output, Stderr: &messages, Env: []string{
				"PATH=/usr/bin", "HOME=" + folder, "PAT_RT_EXPDIR_NAME=" + experiment, "PAT_RT_REPORT_METHOD=0",
				"PAT_RT_SAMPLING_INTERVAL=1000"}}
			err := command.Run()
			own := strings.Replace(messages.String(), "Experiment data directory written:\n"+experiment+"\n", "", 1)
			return fmt.Sprintf("%v\n%s\n%s", err, own, &output)
		}
		traced, _ := traceAll(t, t.TempDir(), words[0], "")
		if want, got := run(words[0]), run(traced); got != want {
			t.Errorf("%q gave\n%.2000s\nand now gives\n%.2000s", words, want, got)
		}
		if _, err := os.Stat(experiment); err != nil {
			t.Error("nothing was measured:", err)
		}
	})
}
