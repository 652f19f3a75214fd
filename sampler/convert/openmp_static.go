// Pat cannot stand in front of an OpenMP runtime that is part of the program. Samples still tell its workers and its
// waits, where it has names, and the report says what is missing.

package convert

import (
	"bytes"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// findStaticWorkers marks the threads that such a runtime started, and reports whether any stack passes through one.
func (r *recording) findStaticWorkers() (isSeen bool) {
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if n.Kind != xf.KindFrame || len(r.process.Threads) < 2 {
			continue
		}
		if f := r.instructionOf(xf.Code(n.Key)).function; f != nil && f.isOpenMP && f.binary.group == experiment.GroupUser {
			isSeen = true
			if f.Symbol == "gomp_thread_start" || strings.Contains(f.Symbol, "__kmp_launch_worker") {
				r.process.Threads[n.Thread].Worker = true
			}
		}
	}
	return isSeen
}

// holdsOpenMP knows a runtime in a stripped file by its messages.
func (b *binary) holdsOpenMP() bool {
	return once(&b.functions, "holds OpenMP", func() bool {
		if b.open(); b.file == nil {
			return false
		}
		section := b.file.Image.File.Section(".rodata")
		if section == nil || section.Offset > uint64(len(b.file.Image.Data)) {
			return false
		}
		rest := b.file.Image.Data[section.Offset:]
		constants := rest[:min(section.Size, uint64(len(rest)))]
		return slices.ContainsFunc([]string{"\nlibgomp: \x00", "KMP_INHERIT_FP_CONTROL\x00"}, func(text string) bool {
			return bytes.Contains(constants, []byte(text))
		})
	})
}

func (r *recording) noteStaticOpenMP() {
	if r.findStaticWorkers() || len(r.process.Threads) > 1 && r.executable().holdsOpenMP() {
		if !slices.ContainsFunc(r.raw.Nodes, func(n xf.Node) bool { return n.Kind == xf.KindShare }) {
			r.Note(experiment.MissingRegions, "The OpenMP runtime is linked statically, so regions were not timed, and waits are known "+
				"only where threads spin in functions that have names. Link it as a shared library.", r.pe)
		}
	}
}
