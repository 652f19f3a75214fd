package pprof

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"pat/internal/experiment"
)

// tree turns a profile's stacks into contexts.
type tree struct {
	e       *experiment.Builder
	options ReadOptions
	steps   map[*profile.Location][]experiment.Context // with no parents yet
}

const unknownModule = "[unknown]"

func newTree(e *experiment.Builder, p *profile.Profile, options ReadOptions) *tree {
	t := &tree{e: e, options: options, steps: map[*profile.Location][]experiment.Context{}}
	var program *profile.Mapping
	if len(p.Mapping) > 0 {
		program = p.Mapping[0]
	}
	main := t.module(program)
	e.Modules[main].Executable = true
	e.Run.Program, e.Run.Original = e.Modules[main].Path, e.Modules[main].Path
	for _, mapping := range p.Mapping {
		e.Run.UsesMPI = e.Run.UsesMPI || experiment.LibraryGroup(mapping.File) == experiment.GroupMPI
	}
	return t
}

// add returns the context at the end of a sample's stack.
func (t *tree) add(sample *profile.Sample) experiment.ContextID {
	at := experiment.Root
	for _, location := range slices.Backward(sample.Location) {
		steps, known := t.steps[location]
		if !known {
			steps = t.stepsOf(location)
			t.steps[location] = steps
		}
		for _, step := range steps {
			if step.Kind != experiment.KindCut || at == experiment.Root {
				at = t.e.Context(at, step.Kind, int(step.Ref))
			}
		}
	}
	return at
}

func (t *tree) stepsOf(location *profile.Location) (steps []experiment.Context) {
	if location.Mapping == nil && len(location.Line) == 1 {
		if reason, isCut := strings.CutPrefix(location.Line[0].Function.Name, cutPrefix); isCut {
			return []experiment.Context{{Kind: experiment.KindCut, Ref: int32(t.e.Label(reason))}}
		}
	}
	module := t.module(location.Mapping)
	kind := experiment.KindFunction
	for _, frame := range t.frames(location, t.e.Modules[module]) {
		function := t.e.Function(experiment.Function{Name: frame.Name, Symbol: frame.Symbol, Module: module, Line: none})
		steps = append(steps, experiment.Context{Kind: kind, Ref: int32(function)})
		if frame.Line > 0 && frame.File != "" {
			line := t.e.Line(experiment.Line{File: frame.File, Number: frame.Line})
			steps = append(steps, experiment.Context{Kind: experiment.KindLine, Ref: int32(line)})
			t.e.Modules[module].DebugInfo = true
		}
		kind = experiment.KindInline
	}
	return steps
}

// frames returns the functions at a location, outermost first.
func (t *tree) frames(location *profile.Location, module experiment.Module) (frames []Frame) {
	for _, line := range slices.Backward(location.Line) {
		f := line.Function
		frame := Frame{
			Name: cmp.Or(f.Name, f.SystemName), Symbol: cmp.Or(f.SystemName, f.Name), File: f.Filename, Line: int(line.Line),
		}
		if frame.Name == "" {
			continue
		}
		if isGo := strings.HasSuffix(f.Filename, ".go"); frame.Name == frame.Symbol && !isGo && t.options.DisplayName != nil {
			frame.Name = cmp.Or(t.options.DisplayName(frame.Symbol), frame.Name)
		}
		frames = append(frames, frame)
	}
	offset := location.Address
	if m := location.Mapping; m != nil {
		offset += m.Offset - m.Start
	}
	if frames == nil && module.Path != unknownModule && t.options.Symbolize != nil {
		frames = t.options.Symbolize(module, offset)
	}
	if frames == nil {
		name := fmt.Sprintf("%s+%#x", filepath.Base(module.Path), offset)
		frames = []Frame{{Name: name, Symbol: name}}
	}
	return frames
}

func (t *tree) module(mapping *profile.Mapping) int {
	module := experiment.Module{Path: unknownModule}
	if mapping != nil && mapping.File != "" {
		module = experiment.Module{Path: mapping.File, BuildID: mapping.BuildID}
	}
	return t.e.Module(module)
}
