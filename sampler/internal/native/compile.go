package native

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"

	"pat/internal/arch"
	"pat/internal/tables"

	"golang.org/x/sync/errgroup"
)

var compileFlags = []string{
	"-std=gnu11", "-O2", "-fPIC", "-D_GNU_SOURCE", "-I.", "-fvisibility=hidden", "-fasynchronous-unwind-tables",
	"-Werror=implicit-function-declaration",
	// Probes save no vector register, so the compiler may not call what uses one.
	"-fno-builtin", "-U_FORTIFY_SOURCE", "-fno-stack-protector",
}

// Nor may it use one itself, but in this file.
const noVectors, mayUseVectors = "-mgeneral-regs-only", "wrap/variadic.c"

var cpuFlags = map[arch.Arch][]string{
	// Atomics that are calls would need libgcc, and its variable.
	arch.Arm64: {"-mbranch-protection=standard", "-mno-outline-atomics"},
}

// Binding at load time keeps the loader out of signal handlers.
var linkFlags = []string{"-shared", "-Wl,-z,now,-z,noexecstack,-z,nodelete,-z,defs,--build-id,--as-needed", "-pthread", "-ldl"}

// Compile builds the source in folder, in place, and returns the libraries' names. The files of
// each folder lib/NAME make libpat-NAME.so, and those of the other folders make the core library. A library
// with a file link.options is freestanding: it is linked with those options, and with neither libc nor the core.
//
// What depends on the CPU is in its folder under cpu, in folders named as the layers are.
func Compile(ctx context.Context, folder string, cpu arch.Arch, compiler string, extraFlags ...string) ([]string, error) {
	cpuFolder := "cpu/" + cpu.Folder()
	run := func(ctx context.Context, arguments ...[]string) error {
		command := exec.CommandContext(ctx, compiler, slices.Concat(append(arguments, extraFlags)...)...)
		command.Dir = folder
		command.Env = slices.DeleteFunc(os.Environ(), wouldInstrument)
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s could not build Pat's runtime: %w\n%s", compiler, err, output)
		}
		return nil
	}
	if err := os.CopyFS(path.Join(folder, "tables"), tables.Files); err != nil {
		return nil, err
	}
	sources, _ := fs.Glob(os.DirFS(folder), "*/*.[cS]")
	ofCPU, _ := fs.Glob(os.DirFS(folder), cpuFolder+"/*/*.[cS]")
	others, _ := fs.Glob(os.DirFS(folder), "lib/*/*.[cS]")
	var libraries []string
	objects := map[string][]string{}
	group, groupContext := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, source := range slices.Concat(sources, ofCPU, others) {
		library := Core
		if part, isApart := strings.CutPrefix(path.Dir(source), "lib/"); isApart {
			library = "libpat-" + part + ".so"
		}
		if objects[library] == nil {
			libraries = append(libraries, library)
		}
		objects[library] = append(objects[library], source+".o")
		arguments := []string{"-I" + cpuFolder, "-c", source, "-o", source + ".o"}
		if ownLinkOptions(folder, source) != "" {
			arguments = append(arguments, "-ffreestanding")
		}
		if source != mayUseVectors {
			arguments = append(arguments, noVectors)
		}
		group.Go(func() error { return run(groupContext, compileFlags, cpuFlags[cpu], arguments) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, library := range libraries {
		inputs, flags := objects[library], linkFlags
		if options := ownLinkOptions(folder, inputs[0]); options != "" {
			flags = []string{"-shared", "-nostdlib", "-Wl,-z,noexecstack,-z,defs", "@" + options}
		} else if library != Core {
			inputs = append(inputs, Core, "-Wl,-rpath,$ORIGIN")
		}
		if library == Core || library == "libpat-pthreads.so" {
			scripts, _ := fs.Glob(os.DirFS(folder), cpuFolder+"/base/*.map") // they define both versions of the condition variables
			for _, script := range scripts {
				inputs = append(inputs, "-Wl,--version-script="+script)
			}
		}
		if err := run(ctx, []string{"-o", library, "-Wl,-soname," + library}, inputs, flags); err != nil {
			return nil, err
		}
	}
	if slices.Contains(libraries, starter) {
		return libraries, flatten(path.Join(folder, starter))
	}
	return libraries, nil
}

// ownLinkOptions returns the path of the link.options beside a file, or "" when there is none.
func ownLinkOptions(folder, file string) string {
	options := path.Join(path.Dir(file), "link.options")
	if _, err := fs.Stat(os.DirFS(folder), options); err != nil {
		return ""
	}
	return options
}

// wouldInstrument picks the variables through which Pat would get into the build of its own runtime.
func wouldInstrument(assignment string) bool {
	name, _, _ := strings.Cut(assignment, "=")
	return name == "LD_PRELOAD" || name == "CRAYPAT_LITE" || name == "COMPILER_PATH"
}
