package relocate

// The start-up code of an instrumented program does as little as it can, since it outlives the release that wrote it:
// it maps the starter, a small file of the installed Pat's, and calls it. With no such file, the program just runs.

// Start describes that code. Addresses are link-time ones, at any distance from it.
type Start struct {
	Address   uint64
	Starter   string   // its path
	Libraries []string // for it to load
	Warning   string   // for when it is missing; may be empty

	Preinit, PreinitSize       uint64 // the functions to call afterwards
	CopyFrom, CopyTo, CopySize uint64 // what to copy while the loader relocates the program
}

// Code returns the resolver of an indirect relocation, and after it the function that it returns.
func (start Start) Code(m *Machine) []byte {
	c := m.newCopier(nil, nil, false)
	c.writer.StartUp(start)
	c.layOut()
	code := c.finish()
	(&placement{Plan: &Plan{machine: m}}).write(code.Bytes, 0, &code, &unit{})
	return code.Bytes
}

// PutTexts defines a label for some texts, each of which ends with a zero byte.
func (a *assembler) PutTexts(where Label, texts ...string) {
	a.Define(where)
	for _, text := range texts {
		a.Put([]byte(text + "\x00")...)
	}
}
