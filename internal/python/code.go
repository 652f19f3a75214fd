// Package python knows CPython's code objects: their names, and which line an instruction is on.
package python

import (
	"encoding/binary"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// Code is a code object: a function, a class's body or a module.
type Code struct {
	Minor     int    // of the version
	Name      string // qualified from 3.11 on
	File      string
	FirstLine int
	Table     []byte // of its lines
}

// Text decodes a string whose characters each have so many bytes. A byte that was no UTF-8 becomes that byte again.
func Text(data []byte, width int) string {
	var text []byte
	for ; width > 0 && width <= 4 && len(data) >= width; data = data[width:] {
		var wide [4]byte
		copy(wide[:], data[:width])
		if r := rune(binary.LittleEndian.Uint32(wide[:])); r >= 0xdc80 && r <= 0xdcff {
			text = append(text, byte(r))
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return string(text)
}

// IsShim tells the frame that the interpreter puts around __init__ from 3.13 on, which tracebacks leave out too.
func (c *Code) IsShim() bool { return c.Name == "__init__" && c.File == "__init__" }

// IsFile is false for the File of code that was compiled from a string, or frozen into the interpreter.
func IsFile(file string) bool { return file != "" && !strings.HasPrefix(file, "<") }

// MakeAbsolute takes the working directory of the process.
func (c *Code) MakeAbsolute(folder string) {
	if IsFile(c.File) && filepath.IsAbs(c.File) {
		c.File = filepath.Clean(c.File)
	} else if IsFile(c.File) {
		c.File = filepath.Join(folder, c.File)
	}
}
