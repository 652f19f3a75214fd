package native

import (
	"debug/elf"
	"os"
)

// starter is the library that an instrumented program runs from a single mapping, with no loader.
const starter = "libpat-start.so"

// flatten makes the addresses of a library's code and constants their offsets. Only some linkers leave them so.
func flatten(path string) error {
	file, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var image []byte
	isFlat := true
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_LOAD || segment.Flags&elf.PF_W != 0 {
			continue
		}
		isFlat = isFlat && segment.Off == segment.Vaddr
		image = append(image, make([]byte, int(segment.Vaddr+segment.Filesz)-len(image))...)
		if _, err := segment.ReadAt(image[segment.Vaddr:], 0); err != nil {
			return err
		}
	}
	if isFlat {
		return nil
	}
	return os.WriteFile(path, image, 0o755)
}
