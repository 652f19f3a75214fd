package object

import (
	"debug/elf"
	"debug/gosym"

	"pat/internal/elffile"
)

// goSymbols returns the functions of a stripped Go program, from the table that its own tracebacks use. Where a C
// linker took part there is an .eh_frame, and nothing says where in the text Go's code starts.
func (m *mapping) goSymbols() (symbols []elf.Symbol) {
	lines, text := m.Section(".gopclntab"), m.Section(".text")
	if lines == nil || text == nil || m.Section(".eh_frame") != nil {
		return nil
	}
	_ = elffile.Contain(func() error { // a damaged table gives no names
		table, err := gosym.NewTable(nil, gosym.NewLineTable(m.bytes(lines.Offset, lines.FileSize), text.Addr))
		if err != nil {
			return err
		}
		for _, fn := range table.Funcs {
			symbols = append(symbols, elf.Symbol{
				Name: fn.Name, Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Section: 1, Value: fn.Entry, Size: fn.End - fn.Entry,
			})
		}
		return nil
	})
	return symbols
}
