package xf

// The constants of xf_generated.h.
const (
	GeneratedModule = 0xffff
	CutGenerated    = 36
	typeGenerated   = 36
)

// GeneratedName returns the name of a code in GeneratedModule, or "" if it has none.
func (f *File) GeneratedName(code Code) string {
	name, _ := f.findLabel(uint64(f.generated[code.Offset()]))
	return name
}

// Generated adds a piece of generated code, whose name may be empty.
func (w *Writer) Generated(name string) Code {
	var label ID
	if name != "" {
		label = w.Text(TextLabel, name)
	}
	return NewCode(GeneratedModule, uint64(w.add(0, typeGenerated, bytesOf(keyed{Key: uint32(label)}))))
}
