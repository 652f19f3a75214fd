package rewrite_test

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"path/filepath"

	"pat/internal/probe"
	"pat/internal/testkit"
	"pat/rewrite"
)

// The exception tests the new unwind tables, and the return address shows whether the copy runs.
const source = `
#include <stdio.h>
extern "C" char etext;
__attribute__((noinline)) void where(void) { puts((char *)__builtin_return_address(0) > &etext ? "copy" : "old"); }
__attribute__((noinline)) void work(int n) { where(); if (n) throw n; }
int main(int count, char **) { try { work(count); } catch (int n) { printf("caught %d\n", n); } }
`

// A stand-in for the runtime. Probes that no runtime has bound do nothing.
const guestSource = `
#include <stdio.h>
__attribute__((constructor)) static void greet(void) { puts("guest"); }
`

const (
	plainOutput   = "old\ncaught 1\n"
	sampledOutput = "guest\nold\ncaught 1\n"
	tracedOutput  = "guest\ncopy\ncaught 1\n"
)

type workshop struct {
	testing.TB
	dir, guest, object string
}

func newWorkshop(t testing.TB) workshop {
	testkit.Need(t, "gcc", "g++")
	w := workshop{TB: t, dir: t.TempDir()}
	w.guest, w.object = w.path("libguest.so"), w.path("app.o")
	runtime, _ := filepath.Abs("../sampler/runtime")
	w.write("app.cc", []byte(source))
	w.write("guest.c", []byte(guestSource))
	w.run("gcc", "-shared", "-fPIC", "guest.c", "-o", w.guest)
	w.run("gcc", "-O2", "-fPIC", "-D_GNU_SOURCE", "-ffreestanding", "-fno-stack-protector", "-fvisibility=hidden", "-shared", "-nostdlib", "-I"+runtime, "-I"+runtime+"/cpu/x86",
		runtime+"/lib/start/start.c", "-fuse-ld=bfd", "@"+runtime+"/lib/start/link.options", "-o", "libpat-start.so")
	w.run("g++", "-O2", "-g", "-fPIC", "-fcf-protection", "-c", "app.cc")
	return w
}

func (w workshop) in(t testing.TB) workshop { return workshop{t, t.TempDir(), w.guest, w.object} }

func (w workshop) path(name string) string { return filepath.Join(w.dir, name) }

func (w workshop) write(name string, content []byte) {
	if err := os.WriteFile(w.path(name), content, 0o755); err != nil {
		w.Fatal(err)
	}
}

func (w workshop) read(name string) []byte {
	content, err := os.ReadFile(w.path(name))
	if err != nil {
		w.Fatal(err)
	}
	return content
}

// run wants a tool to succeed with no warning.
func (w workshop) run(tool string, arguments ...string) string {
	w.Helper()
	command := exec.Command(tool, arguments...)
	var warnings bytes.Buffer
	command.Dir, command.Stderr = w.dir, &warnings
	output, err := command.Output()
	if err != nil || warnings.Len() > 0 {
		w.Fatalf("%s %q: %v\n%s", tool, arguments, err, &warnings)
	}
	return string(output)
}

func (w workshop) expect(program, want string) {
	w.Helper()
	if got := w.run(w.path(program)); got != want {
		w.Fatalf("%s prints %q, want %q", program, got, want)
	}
}

func (w workshop) try(input, output string, trace bool) error {
	program, err := rewrite.Open(w.path(input))
	if err != nil {
		return err
	}
	defer program.Close()
	request := rewrite.Request{Output: w.path(output), Runtime: []string{w.guest}, Settings: []string{"A=1"}}
	if trace {
		request.Targets = &rewrite.Targets{User: true, Loops: []rewrite.Word{{Text: "all"}}}
	}
	_, err = program.Instrument(w.Context(), request)
	return err
}

func (w workshop) instrument(input, output string, trace bool) {
	w.Helper()
	if err := w.try(input, output, trace); err != nil {
		w.Fatal(err)
	}
}

func (w workshop) restore(input, output string) {
	w.Helper()
	program, err := rewrite.Open(w.path(input))
	if err != nil {
		w.Fatal(err)
	}
	defer program.Close()
	if _, err := program.Restore(w.path(output)); err != nil {
		w.Fatal(err)
	}
	w.expect(output, plainOutput)
	if manifest, err := probe.ReadManifest(w.path(output)); manifest != nil || err != nil {
		w.Fatalf("%s is not plain: %v", output, err)
	}
}

// roundTrip takes a plain program through both kinds of build, and back to its very bytes.
func (w workshop) roundTrip(name string) {
	w.Helper()
	w.instrument(name, "sampled", false)
	w.expect("sampled", sampledOutput)
	w.instrument("sampled", "traced", true)
	w.expect("traced", tracedOutput)
	w.restore("traced", "restored")
	if !bytes.Equal(w.read("restored"), w.read(name)) {
		w.Fatalf("the restored program differs from %s", name)
	}
}

var tools = [][]string{
	{"strip"}, {"llvm-strip"}, {"eu-strip"}, {"objcopy"}, {"llvm-strip", "--strip-sections"},
	{"patchelf", "--set-rpath", "/a/path/for/which/the/string/table/has/no/room"},
}

// The tests are not parallel: a program cannot run while a forked child holds it open for writing.
func TestEveryLinkSurvivesEveryTool(t *testing.T) {
	testkit.Slow(t, "it tries every linker with every tool")
	testkit.Need(t, "ld.gold", "ld.lld", "ld.mold", "strip", "llvm-strip", "eu-strip", "objcopy", "patchelf", "readelf")
	shared := newWorkshop(t)
	for _, flags := range []string{
		"-fuse-ld=bfd -pie", "-fuse-ld=bfd -no-pie", "-fuse-ld=gold -pie", "-fuse-ld=gold -no-pie",
		"-fuse-ld=lld -pie", "-fuse-ld=lld -no-pie", "-fuse-ld=mold -pie", "-fuse-ld=mold -no-pie",
		"-Wl,-z,max-page-size=0x200000,-z,noseparate-code", "-Wl,-z,pack-relative-relocs,-z,now,--hash-style=both,--emit-relocs",
	} {
		t.Run(flags, func(t *testing.T) {
			w := shared.in(t)
			w.run("g++", append(strings.Fields(flags), w.object, "-o", "app")...)
			w.roundTrip("app")
			w.run("readelf", "--all", "traced")
			for _, tool := range tools {
				t.Log(tool)
				for name, want := range map[string]string{"sampled": sampledOutput, "traced": tracedOutput} {
					w.write("changed", w.read(name))
					w.run(tool[0], append(tool[1:], "changed")...)
					w.expect("changed", want)
					w.restore("changed", "restored")
					w.instrument("changed", "again", true)
					w.expect("again", tracedOutput)
					w.run(tool[0], append(tool[1:], "again")...)
					w.expect("again", tracedOutput)
				}
			}
		})
	}
}

func TestInputsThatToolsHaveChanged(t *testing.T) {
	testkit.Need(t, "strip", "llvm-strip", "eu-strip", "objcopy", "patchelf")
	w := newWorkshop(t)
	for _, kind := range []string{"-pie", "-no-pie"} {
		w.run("g++", kind, w.object, "-o", "app")
		for _, tool := range tools {
			t.Log(kind, tool)
			w.write("changed", w.read("app"))
			w.run(tool[0], append(tool[1:], "changed")...)
			w.roundTrip("changed")
		}
	}
}

func TestWhatOtherToolsSee(t *testing.T) {
	w := newWorkshop(t)
	w.run("g++", "-Wl,-z,shstk,-z,ibt", w.object, "-o", "app")
	w.roundTrip("app")
	if notes := w.run("readelf", "--notes", "traced"); !strings.Contains(notes, "IBT, SHSTK") {
		t.Errorf("the CET marking is gone:\n%s", notes)
	}
	file, err := elf.Open(w.path("traced"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "_Z4worki.pat" })
	if i < 0 || file.Sections[symbols[i].Section].Name != ".pat.text" {
		t.Error("the copy of work has no symbol in .pat.text")
	}
	if _, err := file.DWARF(); err != nil {
		t.Error(err)
	}
	manifest, err := probe.ManifestOf(file)
	if err != nil || manifest.Original != w.path("app") || manifest.Plan == 0 || !manifest.Tracing {
		t.Errorf("the manifest is %+v, %v", manifest, err)
	}
}

func TestAProgramServesOnce(t *testing.T) {
	w := newWorkshop(t)
	w.run("g++", w.object, "-o", "app")
	program, err := rewrite.Open(w.path("app"))
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	for _, fails := range []bool{false, true} {
		if _, err := program.Instrument(t.Context(), rewrite.Request{Output: w.path("out")}); (err != nil) != fails {
			t.Errorf("the error is %v", err)
		}
	}
}
