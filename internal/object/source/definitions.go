package source

import (
	"cmp"
	"debug/dwarf"
	"slices"
)

// The call sites of DWARF 4, which have their return address in DW_AT_low_pc.
const tagGNUCallSite dwarf.Tag = 0x4109

// languageAssembly is DW_LANG_Mips_Assembler, which serves for every processor.
const languageAssembly int64 = 0x8001

// definitions is what a unit says of the functions that it defines, and of the calls that they make.
type definitions struct {
	hasCode map[string]bool         // by link name; code that the linker dropped counts
	callees map[uint64]dwarf.Offset // by return address
}

// readDefinitions returns what it could read, even with an error.
func (u *Units) readDefinitions(unit *dwarf.Entry) (*definitions, error) {
	d := &definitions{map[string]bool{}, map[uint64]dwarf.Offset{}}
	if unit.Val(dwarf.AttrLanguage) == languageAssembly { // an assembler describes every alias as a function
		return d, nil
	}
	reader := u.data.Reader()
	reader.Seek(unit.Offset)
	for depth := 0; ; {
		entry, err := reader.Next()
		if entry == nil || err != nil {
			return d, err
		}
		switch entry.Tag {
		case 0:
			depth--
		case dwarf.TagSubprogram:
			if entry.Val(dwarf.AttrDeclaration) == nil {
				name := u.linkName(entry.Offset)
				d.hasCode[name] = d.hasCode[name] || entry.Val(dwarf.AttrLowpc) != nil || entry.Val(dwarf.AttrRanges) != nil
			}
		case dwarf.TagCallSite, tagGNUCallSite:
			after, _ := cmp.Or(entry.Val(dwarf.AttrCallReturnPC), entry.Val(dwarf.AttrLowpc)).(uint64)
			callee, _ := cmp.Or(entry.Val(dwarf.AttrCallOrigin), entry.Val(dwarf.AttrAbstractOrigin)).(dwarf.Offset)
			// Where the caller was itself folded, each of its twins describes the call.
			if other, isSecond := d.callees[after]; isSecond && other != callee {
				callee = 0
			}
			d.callees[after] = callee
		}
		if entry.Children {
			depth++
		}
		if depth <= 0 {
			return d, nil
		}
	}
}

// linkName is the part of describe that reads no table of files. It is "" where the entry leads nowhere.
func (u *Units) linkName(at dwarf.Offset) (name string) {
	entries := u.data.Reader()
	for range maxOriginSteps {
		entries.Seek(at)
		entry, _ := entries.Next()
		if entry == nil {
			break
		}
		if symbol, has := cmp.Or(entry.Val(dwarf.AttrLinkageName), entry.Val(attrOldLinkageName)).(string); has {
			return symbol
		}
		own, _ := entry.Val(dwarf.AttrName).(string)
		next, more := cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset)
		if name, at = cmp.Or(name, own), next; !more {
			break
		}
	}
	return name
}

// Covers says whether the function at an address is described.
func (u *Units) Covers(address uint64) bool {
	_, s, _ := u.subprogramAt(address)
	return s != nil
}

// DefinesAt says whether the unit of an address defines a function, and whether the compiler made code for it.
func (u *Units) DefinesAt(address uint64, symbol string) (defined, hasCode bool) {
	if unit, found := u.ranges.find(address); found {
		d, _ := unit.definitions() // past damage there are no more
		hasCode, defined = d.hasCode[symbol]
	}
	return defined, hasCode
}

// Defines says whether any unit defines a function. Only where that of an address does not are the others read.
func (u *Units) Defines(address uint64, symbol string) bool {
	defined, _ := u.DefinesAt(address, symbol)
	return defined || slices.ContainsFunc(u.all, func(unit *unit) bool {
		d, _ := unit.definitions()
		_, defined := d.hasCode[symbol]
		return defined
	})
}

// Callee returns the link name of the function that the call before an address is written to call, or "".
func (u *Units) Callee(returnAddress uint64) (string, error) {
	unit, found := u.ranges.find(returnAddress - 1)
	if !found {
		return "", nil
	}
	d, err := unit.definitions()
	if d.callees[returnAddress] == 0 {
		return "", err
	}
	return u.linkName(d.callees[returnAddress]), err
}
