package table

import (
	"slices"

	"pat/internal/experiment"
)

// rates follow from pairs of counters, which go by PAPI's names or by perf's.
var rates = []struct {
	key, heading string
	scale        scale
	of, per      string
}{
	{"ipc", "Instructions per Cycle", inRatio, "PAPI_TOT_INS instructions", "PAPI_TOT_CYC cycles cpu-cycles"},
	{"l1_misses", "L1 Data Miss Rate", inPercent, "PAPI_L1_DCM L1-dcache-load-misses", "PAPI_L1_DCA L1-dcache-loads"},
	{"cache_misses", "Cache Miss Rate", inPercent, "PAPI_L3_TCM cache-misses", "PAPI_L3_TCA cache-references"},
	{"load_misses", "Last Cache Load Miss Rate", inPercent, "PAPI_L3_LDM LLC-load-misses", "PAPI_L3_DCR LLC-loads"},
	{"tlb_misses", "Data TLB Miss Rate", inPercent, "PAPI_TLB_DM dTLB-load-misses", "dTLB-loads PAPI_L1_DCA"},
	{"branch_misses", "Branch Miss Rate", inPercent, "PAPI_BR_MSP branch-misses", "PAPI_BR_INS branches branch-instructions"},
}

func counterItems(e *experiment.Experiment) (family []*item) {
	for i, name := range e.Run.Counters {
		family = append(family, &item{names: name, heading: name, scale: inWholes, needs: needsCounters,
			of: ofMetric(experiment.FirstCounter + experiment.Metric(i))})
	}
	find := func(names string) int {
		return slices.IndexFunc(e.Run.Counters, func(name string) bool { return hasWord(names, name) })
	}
	for _, rate := range rates {
		if of, per := find(rate.of), find(rate.per); of != none && per != none {
			family = append(family, &item{names: rate.key, heading: rate.heading, scale: rate.scale, of: family[of].of,
				per: family[per].of})
		}
	}
	return family
}
