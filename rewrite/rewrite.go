// Package rewrite instruments a linked program: it has the program load the runtime, and puts probes
// around chosen functions and loops, in the program and in its libraries. It needs only the linked files.
package rewrite

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"

	"pat/internal/paths"
	"pat/rewrite/internal/elfedit"
	"pat/rewrite/internal/loader"
)

// Program is an executable and the libraries that it loads. It serves for one call of Instrument or Restore.
type Program struct {
	executable *module
	libraries  []*module // in the loader's order, with those that were not found
	isSpent    bool
}

// Request says how to instrument a program.
type Request struct {
	Output   string                             // a path
	Runtime  []string                           // absolute paths of the libraries to load first, in the runtime's folder
	Quiet    bool                               // once they are gone, the program runs without them and says nothing of it
	Settings []string                           // NAME=value, for the runtime
	Targets  *Targets                           // nil for a sampling build
	DryRun   bool                               // do all but write
	Progress func(step string, done, total int) // may be nil; it is called from one goroutine at a time
}

// Targets says what to trace. The program's main is traced too, unless excluded.
type Targets struct {
	// Functions are names, /patterns/, and either after a ! to exclude what it matches.
	Functions []Word
	// Loops are functions, loops' names, file:line, or "all" for the loops of every traced function.
	Loops []Word
	// Libraries are paths of further libraries to look in: plug-ins, or what the job may load in place of a namesake.
	Libraries []Word
	// MayStop lists those of the Functions and Loops from files, word for word, whose probes the runtime may take out when
	// counting costs too much. "all" stands for everything. What another word asks for too is counted to the end.
	MayStop []string
	// Watched names functions whose loops are to be logged in bursts, though they are not traced.
	Watched []Word
	// User asks for every function outside the system libraries.
	User bool
	// IsSystemLibrary says which those are; when it is nil, all libraries are. So is one that only they need.
	IsSystemLibrary func(path string) bool
	// WrappingGroup, if set, names the trace group whose wrappers already measure the calls into a system library, or is empty.
	WrappingGroup func(path string) string
	MinSize       uint64 // in bytes, for functions that are not asked for by name
	// Sparing narrows User to the executable, and leaves its tiniest functions to sampling.
	Sparing bool
	TimeAll bool // give timing probes even to functions that are plainly too short for them
	NoTwins bool // leave out the copies that log bursts
}

// Word is something that a user wrote.
type Word struct {
	Text string
	// Place is "file:line", or empty on a command line. A name that is not found is an error there, but only a
	// refusal in a file, which may come from a run of an earlier build.
	Place string
}

// Result says what was done.
type Result struct {
	Traced   []Traced
	Refusals []Refusal
	Warnings []string
}

// Traced is what is traced in one file.
type Traced struct {
	Original, Output string   // absolute paths; for a library, Output holds just its probes
	Functions, Loops []string // their names
}

// Refusal is something that was asked for and is not traced.
type Refusal struct {
	Module string // absolute path of the plain file that holds it, or empty when it was not found
	Name   string
	Loop   bool
	Reason string // a clause, such as "it is too short to hold a jump"
}

// Open reads a program, which may have been instrumented before. Close it when done.
func Open(path string) (*Program, error) {
	executable := &module{path: path}
	if err := executable.read(); err != nil {
		return nil, err
	}
	p := &Program{executable: executable}
	if executable.file.Interpreter() == "" {
		problem := errors.New("it is a shared library; give the program that uses it, and name the library's functions with -T")
		if elf.DynFlag1(executable.file.Value(elf.DT_FLAGS_1))&elf.DF_1_PIE != 0 {
			problem = explain(elfedit.ErrStatic, nil)
		}
		return nil, errors.Join(fmt.Errorf("%s: %w", path, problem), p.Close())
	}
	for _, library := range loader.Libraries(executable.file, executable.origin) {
		p.libraries = append(p.libraries, &module{path: library.Path, original: library.Path, library: library})
	}
	return p, nil
}

// Close releases the files.
func (p *Program) Close() error {
	p.isSpent = true
	err := p.executable.close()
	for _, library := range p.libraries {
		err = errors.Join(err, library.close())
	}
	return err
}

// spend allows one use, since editing changes the bytes in memory.
func (p *Program) spend() error {
	if p.isSpent {
		return fmt.Errorf("%s has been used or closed; open it again", p.executable.path)
	}
	p.isSpent = true
	return nil
}

// Machine returns the CPU that the program is for. The runtime must be for the same.
func (p *Program) Machine() elf.Machine { return p.executable.file.Machine() }

// Libraries returns the paths of the libraries that the program loads at its start, or the names of those not found.
func (p *Program) Libraries() []string {
	paths := make([]string, len(p.libraries))
	for i, m := range p.libraries {
		paths[i] = cmp.Or(m.path, m.library.Names[0])
	}
	return paths
}

// Instrument writes the instrumented program, and the probes for its libraries in the folder Output.lib.
// It replaces what is there, and leaves nothing when it fails.
func (p *Program) Instrument(ctx context.Context, request Request) (*Result, error) {
	output, err := filepath.Abs(request.Output)
	if err = cmp.Or(err, p.spend()); err != nil {
		return nil, err
	}
	if request.Progress == nil {
		request.Progress = func(string, int, int) {}
	}
	b := &build{Program: p, Request: request, output: output}
	if err := b.checkProgram(); err != nil {
		return nil, fmt.Errorf("%s: %w", p.executable.path, err)
	}
	defer b.files.discard()
	for _, pass := range []func(context.Context) error{b.choose, b.traceLibraries, b.editExecutable} {
		if err := cmp.Or(pass(ctx), ctx.Err()); err != nil {
			return nil, err
		}
	}
	if request.DryRun {
		return &b.Result, nil
	}
	return &b.Result, b.commit()
}

// Restore writes the plain program that an instrumented one was made from.
// It is the original byte for byte, unless a tool such as strip has changed the instrumented one.
func (p *Program) Restore(output string) (*Result, error) {
	if err := p.spend(); err != nil {
		return nil, err
	}
	m := p.executable
	if !m.wasInstrumented {
		return nil, fmt.Errorf("%s is not instrumented, so there is nothing to restore", m.path)
	}
	var files outputs
	defer files.discard()
	files.quoted = []string{m.path}
	if err := files.add(output, m.mapping.Info.Mode(), m.data); err != nil {
		return nil, err
	}
	var result Result
	if m.usesOrigin() && !paths.AreSame(filepath.Dir(output), m.origin) {
		result.Warnings = []string{fmt.Sprintf("%s finds its libraries through $ORIGIN, so it belongs in %s", output, m.origin)}
	}
	return &result, files.commit()
}
