package known

import (
	"embed"
	"fmt"
	"path"
	"strings"
)

// Ledger is the library that keeps the program's account, and so is not to be traced.
const Ledger = "libledger"

//go:embed ledger
var ledger embed.FS

func (u *unit) isFortran() bool { return path.Ext(u.file) == ".f90" }
func (u *unit) isCPP() bool     { return path.Ext(u.file) == ".cc" }

func (f *function) shownName() string {
	switch {
	case f.unit.isFortran():
		return "part::" + f.name
	case f.unit.isCPP() && f.form != entry:
		return "grid::" + f.name
	}
	return f.name
}

// symbol is what other units link a plain function by.
func (f *function) symbol() string {
	switch {
	case f.unit.isFortran():
		return "__part_MOD_" + f.name
	case f.unit.isCPP():
		return fmt.Sprintf("_ZN4grid%d%sEll", len(f.name), f.name)
	}
	return f.name
}

// source is the text of a unit, as it is written.
type source struct {
	*Program
	unit   *unit
	lines  []string
	indent int
}

func (s *source) line(format string, values ...any) {
	s.lines = append(s.lines, strings.Repeat("    ", s.indent)+fmt.Sprintf(format, values...))
}

// block writes statements, and tells each its line.
func (s *source) block(block []*statement, write func(*statement)) {
	s.indent++
	for _, statement := range block {
		statement.line = len(s.lines) + 1
		write(statement)
	}
	s.indent--
}

func (p *Program) write() {
	p.Files = map[string]string{}
	for _, name := range []string{"ledger.h", "ledger.c"} {
		content, _ := ledger.ReadFile("ledger/" + name)
		p.Files[name] = string(content)
	}
	for _, u := range p.units {
		s := &source{Program: p, unit: u}
		if u.isFortran() {
			s.fortranUnit()
		} else {
			s.cUnit()
		}
		p.Files[u.file] = strings.Join(s.lines, "\n") + "\n"
	}
}

// Commands returns those that make ./app, given gcc or clang with its flags. Fortran is always gfortran's.
func (p *Program) Commands(build string) (commands [][]string) {
	compiler, flags, _ := strings.Cut(build, " ")
	flags += " -g -w -fno-unroll-loops"
	add := func(format string, values ...any) {
		commands = append(commands, strings.Fields(fmt.Sprintf(format, values...)))
	}
	add("%s -O1 -fPIC -shared ledger.c -o %s.so -pthread -lrt", compiler, Ledger)
	inputs := ""
	for _, u := range p.units {
		tool := compiler
		if u.isCPP() {
			tool = map[string]string{"gcc": "g++", "clang": "clang++"}[compiler] + " -fno-exceptions"
		} else if u.isFortran() {
			tool = "gfortran -fno-inline"
		}
		if u.isLibrary {
			add("%s %s -fPIC -c %s -o library.o", tool, flags, u.file)
			add("%s -shared library.o -o libknown.so", compiler)
			inputs += " libknown.so"
		} else {
			add("%s %s -c %s -o %[3]s.o", tool, flags, u.file)
			inputs = u.file + ".o " + inputs
		}
	}
	add("%s %s %s %s.so -o app -pthread -Wl,-rpath,$ORIGIN", compiler, flags, inputs, Ledger)
	return commands
}
