package object

import (
	"debug/elf"

	"golang.org/x/sys/unix"
)

// PutBack undoes, in memory alone, what rewriting changed at an address of the code, so that the
// code is analysed as the compiler made it. Call it before the first question about that code.
func (f *File) PutBack(address Addr, content []byte) error {
	m := f.mapping
	for _, p := range m.Progs {
		within := uint64(address) - p.Vaddr
		start, end := p.Off+within, p.Off+within+uint64(len(content))
		if p.Type != elf.PT_LOAD || p.Flags&elf.PF_X == 0 || within >= p.Filesz || start > end || end > uint64(len(m.data)) {
			continue
		}
		if m.mapped {
			page := start &^ uint64(unix.Getpagesize()-1)
			if err := unix.Mprotect(m.data[page:end], unix.PROT_READ|unix.PROT_WRITE); err != nil {
				return err
			}
		}
		copy(m.data[start:], content)
	}
	return nil
}
