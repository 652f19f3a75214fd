package table

import (
	"fmt"
	"path"

	"pat/internal/experiment"
)

// origins say where a function comes from, the plainest way first. Each gives nothing where it is unknown.
var origins = []func(module string, line experiment.Line, address uint64) string{
	func(module string, _ experiment.Line, _ uint64) string { return baseName(module) },
	func(_ string, line experiment.Line, _ uint64) string { return baseName(line.File) },
	func(_ string, line experiment.Line, _ uint64) string {
		if line.File == "" {
			return ""
		}
		return fmt.Sprintf("%s:%d", path.Base(line.File), line.Number)
	},
	func(module string, _ experiment.Line, _ uint64) string { return module },
	func(_ string, line experiment.Line, _ uint64) string { return line.File },
	func(module string, _ experiment.Line, address uint64) string {
		return fmt.Sprintf("%s+%#x", baseName(module), address)
	},
}

func baseName(file string) string {
	if file == "" {
		return ""
	}
	return path.Base(file)
}

// tellApart gives a remark to those functions and loops, among sibling rows, that would look alike.
func (c *code) tellApart(siblings []*step) {
	namesakes := map[string][]*step{}
	for _, s := range siblings {
		if s.routine != (routine{}) {
			namesakes[s.label] = append(namesakes[s.label], s)
		}
	}
	for _, steps := range namesakes {
		if len(steps) > 1 {
			c.remarkOnOrigins(steps)
		}
	}
}

// remarkOnOrigins takes the first way that differs for every step, or else the last.
func (c *code) remarkOnOrigins(steps []*step) {
	for _, origin := range origins {
		distinct := map[string]bool{}
		for _, s := range steps {
			s.remark = origin(c.originOf(s.routine))
			distinct[s.remark] = true
		}
		if len(distinct) == len(steps) && !distinct[""] {
			return
		}
	}
}

// originOf locates a function, or that of a loop.
func (c *code) originOf(r routine) (module string, line experiment.Line, address uint64) {
	function := int(r.ref)
	if r.kind == experiment.KindLoop {
		function = c.Loops[r.ref].Function
	}
	f := c.Functions[function]
	if f.Module != none {
		module = c.Modules[f.Module].Path
	}
	if f.Line != none {
		line = c.Lines[f.Line]
	}
	return module, line, f.Address
}
