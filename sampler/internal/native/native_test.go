package native

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"pat/internal/arch"
	"pat/internal/testkit"
)

// This is also the lint of the C source.
func TestRuntimeBuildsInLayersWithoutWarningsAndNeedsOnlyLibc(t *testing.T) {
	testkit.Slow(t, "it builds the runtime with each compiler")
	for _, c := range []struct {
		cpu      arch.Arch
		compiler string
	}{{arch.Host, "gcc"}, {arch.Host, "clang"}, {arch.Arm64, "clang"}} {
		t.Run(string(c.cpu)+"-"+c.compiler, func(t *testing.T) {
			testkit.Need(t, c.compiler)
			flags := []string{"-Wall", "-Wextra", "-Werror"}
			if triple := c.cpu.Triple(); c.cpu != arch.Host {
				testkit.Need(t, triple+"-gcc") // for its libraries
				flags = append(flags, "--target="+triple, "-O1")
			}
			folder := t.TempDir()
			if err := os.CopyFS(folder, os.DirFS("../../runtime")); err != nil {
				t.Fatal(err)
			}
			if _, err := Compile(t.Context(), folder, c.cpu, c.compiler, flags...); err != nil {
				t.Fatal(err)
			}
			for _, fault := range upwardReferences(t, folder) {
				t.Error(fault)
			}
			dynamic := testkit.Run(t, folder, "readelf", "-d", Core)
			for _, needed := range regexp.MustCompile(`NEEDED.*\[(\w+)`).FindAllStringSubmatch(dynamic, -1) {
				if !strings.Contains(" libc libdl libpthread ld ", " "+needed[1]+" ") {
					t.Errorf("the runtime needs %s", needed[1])
				}
			}
		})
	}
}

func TestProvideUnderARaceAndAfterAnUpgrade(t *testing.T) {
	testkit.Compiler(t)
	folder := filepath.Join(t.TempDir(), "pat", "abi")
	for _, symbol := range []string{"first_release", "second_release"} {
		source := fstest.MapFS{"base/a.c": {Data: []byte("int " + symbol + " = 1;")}}
		var racers sync.WaitGroup
		for range 4 {
			racers.Go(func() {
				if _, err := Provide(t.Context(), source, arch.Host, folder, "converter"); err != nil {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		if symbols := testkit.Run(t, folder, "nm", Core); !strings.Contains(symbols, symbol) {
			t.Errorf("no %s in\n%s", symbol, symbols)
		}
		if entries, _ := os.ReadDir(folder); len(entries) != 4 {
			t.Errorf("the folder holds %v", entries)
		}
	}
}

func TestProvideKeepsAConverterThatWorks(t *testing.T) {
	testkit.Compiler(t)
	folder := filepath.Join(t.TempDir(), "pat", "abi")
	source := fstest.MapFS{"base/a.c": {Data: []byte("int a = 1;")}}
	installed, upgraded := filepath.Join(t.TempDir(), converterName), filepath.Join(t.TempDir(), converterName)
	testkit.Run(t, ".", "touch", installed, upgraded)
	for _, step := range []struct{ given, want string }{
		{installed, installed}, {filepath.Join(t.TempDir(), converterName), installed}, {upgraded, upgraded},
	} {
		if _, err := Provide(t.Context(), source, arch.Host, folder, step.given); err != nil {
			t.Fatal(err)
		}
		if target, _ := os.Readlink(filepath.Join(folder, converterName)); target != step.want {
			t.Errorf("given %s, the link leads to %s", step.given, target)
		}
	}
}

func TestProvideForAnotherCPU(t *testing.T) {
	if arch.Host == arch.Arm64 {
		t.Skip("this is that CPU")
	}
	testkit.Need(t, arch.Arm64.Triple()+"-gcc")
	folder := filepath.Join(t.TempDir(), "pat", "abi")
	source := fstest.MapFS{"base/a.c": {Data: []byte("int a = 1;")}, "cpu/arm64/base/b.c": {Data: []byte("int for_arm = 1;")},
		"cpu/x86/base/b.c": {Data: []byte("#error")}}
	if _, err := Provide(t.Context(), source, arch.Arm64, folder, ""); err != nil {
		t.Fatal(err)
	}
	if description := testkit.Run(t, folder, "readelf", "-hs", Core); !strings.Contains(description, "AArch64") || !strings.Contains(description, "for_arm") {
		t.Error(description)
	}
	if _, err := os.Lstat(filepath.Join(folder, converterName)); err == nil {
		t.Error("it leads to a converter for this CPU")
	}
}
