// Package arch names the kinds of CPU that Pat supports.
package arch

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
)

// Arch is a kind of CPU, by the name that uname -m and the compilers give it.
type Arch string

const (
	X86   Arch = "x86_64"
	Arm64 Arch = "aarch64"
)

// All lists them.
var All = []Arch{X86, Arm64}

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

// Sysroot is the folder that stands for / on this CPU: "" on the host, and else what an emulator is given, or the cross compiler's.
func (a Arch) Sysroot() string {
	if a == Host {
		return ""
	}
	return cmp.Or(os.Getenv("QEMU_LD_PREFIX"), "/usr/"+a.Triple())
}

// Triple names this CPU to a compiler.
func (a Arch) Triple() string { return string(a) + "-linux-gnu" }
