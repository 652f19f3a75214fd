package advice

// A subject is the time that a rule is about, in the verdict's own seconds. No saving exceeds it, whatever the rule works out.
type subject func(*run) float64

func ofKernel(r *run) float64  { return r.mean.kernel }
func ofCPU(r *run) float64     { return r.mean.compute + r.mean.kernel }
func ofBlocked(r *run) float64 { return r.mean.blocked }
func ofImports(r *run) float64 { return r.mean.importing }
func ofLocks(r *run) float64   { return r.mean.lockWait }
func ofMPI(r *run) float64     { return r.mean.mpi + r.mean.mpiWait }
func ofUseful(r *run) float64  { return r.mean.useful() }
func ofWhole(r *run) float64   { return r.mean.elapsed }

// The other PEs wait for the one with the most.
func ofIO(r *run) float64 { return r.most(func(p *pe) float64 { return p.io }) }

// bound gives the most that a rule can save. One with no subject saves nothing.
func (r *run) bound(of subject) float64 {
	if of == nil {
		return 0
	}
	return min(of(r), r.mean.elapsed)
}
