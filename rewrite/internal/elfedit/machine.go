package elfedit

import (
	"debug/elf"

	"pat/internal/elffile"
)

const (
	smallestPage = 4096
	// reach is how far the pointers of unwind tables can point, and on x86 jumps and operands too.
	reach = 1<<31 - 1
	// lowestAddress is the usual vm.mmap_min_addr.
	lowestAddress = 0x10000
)

// A machine is what the structure of a file owes to its CPU.
type machine struct {
	pageSize           uint64 // the largest that its kernels use
	indirectRelocation uint32 // sets a word to what a function returns
	// featureProperty lists the protections of control flow that a file is fit for. A new object must have its library's,
	// or a process that uses them may refuse it. It has the sure ones always, and the inherited ones if the library does.
	featureProperty, sureFeatures, inheritedFeatures uint32
}

var machines = map[elf.Machine]machine{
	elf.EM_X86_64:  {4 << 10, uint32(elf.R_X86_64_IRELATIVE), elffile.X86Features, elffile.BranchTracking | elffile.ShadowStack, 0},
	elf.EM_AARCH64: {64 << 10, uint32(elf.R_AARCH64_IRELATIVE), elffile.ArmFeatures, 0, elffile.BranchTargets | elffile.SignedReturns},
}

// Machine returns the CPU that the file is for.
func (f *File) Machine() elf.Machine { return elf.Machine(f.header.Machine) }

// properties returns the note for an object that holds copies of the file's code.
func (f *File) properties() []byte {
	const typeProperties = 5
	features := f.sureFeatures
	if s := f.segment(elf.PT_GNU_PROPERTY); s != nil {
		features |= elffile.Property(f.At(s.Vaddr, s.Filesz), f.featureProperty) & f.inheritedFeatures
	}
	return elffile.Encode([]uint32{4, 16, typeProperties}, []byte("GNU\x00"), []uint32{f.featureProperty, 4, features, 0})
}
