package advice

import (
	"slices"
	"strings"

	"pat/reports/internal/document"
)

func (r *run) verdict() *document.Verdict {
	if r.Run.Imported || r.mean.elapsed <= 0 {
		return nil
	}
	v := &document.Verdict{Elapsed: r.mean.elapsed, Efficiencies: r.efficiencies()}
	for _, part := range parts {
		if seconds := *part.of(&r.mean); seconds >= 1e-6*v.Elapsed {
			v.Parts = append(v.Parts,
				document.Part{Key: part.key, Label: part.label, Seconds: seconds, Percent: 100 * r.share(seconds)})
		}
	}
	return v
}

// efficiencies follows POP's multiplicative model: OpenMP's are of the time outside MPI, so all the factors multiply.
func (r *run) efficiencies() []document.Efficiency {
	list := []document.Efficiency{}
	add := func(key, label string, value float64) {
		list = append(list, document.Efficiency{Key: key, Label: label, Value: min(value, 1), Low: value < lowEfficiency})
	}
	longest := r.most(func(p *pe) float64 { return p.useful() })
	if elapsed := r.most(func(p *pe) float64 { return p.elapsed - p.mpiStart }); len(r.pes) > 1 && longest > 0 {
		add("parallel", "MPI parallel", r.mean.useful()/elapsed)
		add("load_balance", "MPI load balance", r.mean.useful()/longest)
		add("communication", "MPI communication", longest/elapsed)
		receives := func(c call) bool { return strings.Contains(strings.ToLower(c.name), "recv") }
		if r.hasExchanges() || !slices.ContainsFunc(r.calls, receives) { // earlier releases did not divide their time
			ideal := max(elapsed-r.most((*pe).transfer), longest) // with a network that took no time
			add("serialisation", "MPI serialisation", longest/ideal)
			add("transfer", "MPI transfer", ideal/elapsed)
		}
	}
	if all, threads := r.allRegions(), r.threads(); all.entries > all.teams && all.work > 0 {
		serial := max(r.mean.useful()-all.seconds, 0)
		inTeams := serial + all.work + all.wait
		available := max(threads*(serial+all.seconds), inTeams)
		balanced := max(inTeams-sum(r.regions, func(g region) float64 { return g.imbalance * g.threads() }), serial+all.work)
		add("openmp_parallel", "OpenMP parallel", (serial+all.work)/available)
		add("openmp_serial", "OpenMP serial", inTeams/available)
		add("openmp_load_balance", "OpenMP load balance", balanced/inTeams)
		add("openmp_scheduling", "OpenMP scheduling", (serial+all.work)/balanced)
	}
	return list
}

// transfer is the time in MPI that was no wait. A PE's waits in collectives have two estimates, and both are low.
func (p *pe) transfer() float64 {
	return max(p.mpi+p.mpiWait-p.messageWait-max(p.mpiWait, p.collectiveExcess), 0)
}

func (r *run) threads() float64 { return max(r.overPEs(func(p *pe) float64 { return p.team }), 1) }

func (r *run) allRegions() (all region) {
	for _, g := range r.regions {
		all.add(g, 1)
	}
	return all
}
