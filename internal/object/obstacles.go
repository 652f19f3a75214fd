package object

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"pat/internal/object/movable"
)

// Entries returns the parts of a function that get probes.
func (fn *Function) Entries() []Part {
	return slices.DeleteFunc(slices.Clone(fn.Parts), func(part Part) bool { return part.Kind == Cold })
}

// Obstacles says what pat-build would refuse in one file. It is safe for concurrent use.
type Obstacles struct {
	file      *File
	isLibrary bool
	ofFile    func() error
}

// Obstacles looks at nothing until it is asked.
func (f *File) Obstacles(isLibrary bool) *Obstacles {
	return &Obstacles{f, isLibrary, sync.OnceValue(func() error { return movable.CheckFile(f.Image, isLibrary) })}
}

// Of returns why a function cannot be traced with all of its loops, or nil.
func (o *Obstacles) Of(loops *Loops) error {
	if err := cmp.Or(o.ofFile(), loops.Problem); err != nil {
		return err
	}
	for _, part := range loops.Function.Entries() {
		graph, err := o.file.Image.Group(part.Start)
		if err != nil {
			return err
		}
		group, err := movable.Examine(o.file.Image, graph, o.isLibrary)
		if err == nil {
			err = group.CheckFunction(part.Start)
		}
		if err != nil {
			return err
		}
		for _, loop := range loops.All {
			if err := group.CheckLoop(loop.Address); err != nil && graph.PartAt(loop.Address) != nil {
				return fmt.Errorf("%s: %w", loop.Name, err)
			}
		}
	}
	return nil
}
