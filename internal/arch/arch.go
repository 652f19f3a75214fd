// Package arch names the kinds of CPU that Pat supports.
package arch

import (
	"debug/elf"
	"fmt"
	"runtime"
)

// Arch is a kind of CPU, by the name that uname -m and the compilers give it.
type Arch string

const (
	X86   Arch = "x86_64"
	Arm64 Arch = "aarch64"
)

// Host is the CPU that these commands run on.
var Host = map[string]Arch{"amd64": X86, "arm64": Arm64}[runtime.GOARCH]

// Of returns the CPU that a file is for.
func Of(file *elf.FileHeader) (Arch, error) {
	if found := OfMachine(file.Machine); found != "" && file.Class == elf.ELFCLASS64 && file.Data == elf.ELFDATA2LSB {
		return found, nil
	}
	return "", fmt.Errorf("another CPU (%v); Pat measures 64-bit x86 and Arm programs", file.Machine)
}

// OfMachine returns "" for a machine that is not supported.
func OfMachine(machine elf.Machine) Arch {
	return map[elf.Machine]Arch{elf.EM_X86_64: X86, elf.EM_AARCH64: Arm64}[machine]
}

// Folder is the name under which the source keeps what depends on this CPU.
func (a Arch) Folder() string {
	return map[Arch]string{X86: "x86", Arm64: "arm64"}[a]
}
