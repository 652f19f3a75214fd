// Package sampler measures a run. Runtime builds the library that a measured program loads, Settings lists the
// variables that control it, and Convert turns the raw files that it writes into an .ap2 file.
package sampler

import (
	"context"
	"debug/elf"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"pat/internal/arch"
	"pat/sampler/internal/native"
)

//go:embed runtime
var embedded embed.FS

// abiFolder changes only if old instrumented programs can no longer use a new runtime.
// They name the runtime by its path, so an upgrade replaces it in place.
const abiFolder = "abi1"

// Runtime returns the absolute path of the runtime library, which it builds if need be: under the
// prefix that the commands are installed in when that has a folder lib/pat, else in the user's data folder.
//
// A run ends by starting the pat-report that lies beside the calling executable, or else the one that the runtime already
// knew. With neither, it keeps its raw files, for Convert.
func Runtime(ctx context.Context) (string, error) {
	return provide(ctx, arch.Host)
}

// RuntimeFor is Runtime for the programs of a CPU that may be another than this one. That takes a cross compiler, and its
// runs keep their raw files.
func RuntimeFor(ctx context.Context, machine elf.Machine) (string, error) {
	cpu := arch.OfMachine(machine)
	if cpu == "" {
		return "", fmt.Errorf("there is no runtime for %v; Pat measures 64-bit x86 and Arm programs", machine)
	}
	return provide(ctx, cpu)
}

func provide(ctx context.Context, cpu arch.Arch) (string, error) {
	command, err := os.Executable()
	if err != nil {
		return "", err
	}
	source, err := fs.Sub(embedded, "runtime")
	if err != nil {
		return "", err
	}
	// The folder has the CPU in its name unless that is the usual one.
	provideIn := func(parent string, usual arch.Arch, converter string) (string, error) {
		folder := filepath.Join(parent, abiFolder)
		if cpu != usual {
			folder += "-" + string(cpu)
		}
		if cpu != arch.Host {
			converter = ""
		}
		return native.Provide(ctx, source, cpu, folder, converter)
	}
	commands := filepath.Dir(command)
	installed := filepath.Join(filepath.Dir(commands), "lib", "pat")
	if _, err := os.Stat(installed); err == nil {
		// A relative link lets the prefix be moved.
		converter := filepath.Join("..", "..", "..", filepath.Base(commands), "pat-report")
		library, err := provideIn(installed, arch.Host, converter)
		if !errors.Is(err, native.ErrUnwritable) {
			return library, err
		}
	}
	data, err := dataFolder()
	if err != nil {
		return "", err
	}
	// Nodes of both kinds may share a home folder.
	library, err := provideIn(filepath.Join(data, "pat"), arch.X86, filepath.Join(commands, "pat-report"))
	if errors.Is(err, native.ErrUnwritable) {
		err = fmt.Errorf("%w; set XDG_DATA_HOME to a folder that you can write and that the compute nodes can read", err)
	}
	return library, err
}

func dataFolder() (string, error) {
	if folder := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(folder) {
		return folder, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is nowhere to keep Pat's runtime: %w; set it, or XDG_DATA_HOME", err)
	}
	return filepath.Abs(filepath.Join(home, ".local", "share"))
}
