package advice

import (
	"path"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

func namelessCode(r *run) *document.Finding {
	where := func(s *site) bool { return s.function != none && r.name(s.function) == experiment.NamelessCode }
	share := ratio(r.samplesIn(where), r.samplesIn(anywhere))
	if r.samplesIn(where) < namedSamples || share < manyUnnamed {
		return nil
	}
	f := &document.Finding{Title: "Generated code has no names",
		Text: sprintf("%s of the samples are in code that the program made as it ran, and did not name.", percent(share)),
		Advice: "Have its compiler write a perf map or a jitdump, or tell GDB of its code: libxsmm does if built with " +
			"PERF=1 and run with LIBXSMM_VERBOSE=-1, node with --perf-basic-prof. A map counts only if nobody else can write it."}
	if slices.ContainsFunc(r.Modules, func(m experiment.Module) bool { return strings.HasPrefix(path.Base(m.Path), "libjulia") }) {
		f.Advice, f.Command = "Have Julia list its functions.", "export ENABLE_GDBLISTENER=1"
	}
	return f
}
