package advice

import (
	"strings"
	"testing"
	"time"

	x "pat/internal/experiment"
)

const (
	bytecode = " > in python3 _PyEval_EvalFrameDefault"
	script   = "in app.py app.main > line app.py:3" + bytecode
	ufunc    = script + " > in site-packages/numpy/umath.so ufunc_call"
	importer = script + " > in <frozen> importlib._bootstrap._find_and_load"
)

// asPython gives the modules their roles, by their names.
func (j job) asPython() job {
	for i := range j.Modules {
		switch m := &j.Modules[i]; {
		case strings.HasSuffix(m.Path, ".py") || strings.HasSuffix(m.Path, "<frozen>"):
			m.Python, m.DebugInfo = x.PythonSource, true
		case strings.HasSuffix(m.Path, "python3") || strings.Contains(m.Path, "mpi4py"):
			m.Python = x.PythonInterpreter
		}
	}
	for i := range j.Functions {
		_, j.Functions[i].Symbol, _ = strings.Cut(j.Functions[i].Name, ".")
	}
	return j
}

// inLoops is a script that spends some seconds in numpy's loops.
func (j job) inLoops(seconds ...float64) {
	j.Add(strings.Replace(ufunc, "app.py:3", "app.py:9", 1)+" > loop add.LOOP.1", x.Samples, scaled(100, seconds)...)
}

func init() {
	plants = append(plants,
		plant{"python-gil", 1, 2, 5, "app.py 3", func(j job, faulty bool) {
			j.each(func(p *x.Process) {
				p.User = either(faulty, p.Elapsed, 2*p.Elapsed)
				for i := range p.Threads {
					p.Threads[i] = x.Thread{Elapsed: p.Elapsed, CPU: p.User / 2, Cores: "0-3"}
				}
			})
			j.inLoops(10)
			for thread := range int32(2) {
				for _, metric := range []x.Metric{x.LockWait, x.LockHeld} {
					path := script + " > PTHREAD " + x.WaitForGIL + either(metric == x.LockHeld, " > PTHREAD "+x.HeldBy, "")
					j.AddValue(path, x.Value{Metric: metric, Thread: thread}, either(faulty, 5*second, 1))
				}
			}
			j.asPython()
		}},
		plant{"blas-threads", 2, 2, 6, "OPENBLAS_NUM_THREADS=1", func(j job, faulty bool) {
			j.each(func(p *x.Process) {
				p.User = either(faulty, p.Elapsed, 2*p.Elapsed)
				for i := range p.Threads {
					p.Threads[i] = x.Thread{Elapsed: p.Elapsed, CPU: p.User / 2, Runnable: p.Elapsed - p.User/2, Cores: either(faulty, "0-1", "0-3")}
				}
			})
			for thread, caller := range []string{"main > line main.c:3 > in libopenblas.so dgemm_", "in libopenblas.so blas_thread_server"} {
				j.AddValue(caller+" > in libopenblas.so dgemm_kernel", x.Value{Thread: int32(thread)}, either[int64](faulty, 200, 1000))
				j.AddValue(caller+" > in libc.so.6 sched_yield", x.Value{Thread: int32(thread)}, either[int64](faulty, 300, 0))
			}
		}},
		// numpy is used, so its second is needed.
		plant{"slow-imports", 2, 1, 3, "plots (3.00 s)", func(j job, faulty bool) {
			j.inLoops(either(faulty, 6.0, 9))
			j.Add(importer+" > in site-packages/numpy/__init__.py numpy.<module>", x.Samples, 100)
			j.Add(importer+" > in site-packages/plots/__init__.py plots.<module>", x.Samples, either[int64](faulty, 200, 0))
			j.Add(importer+" > in site-packages/plots/__init__.py plots.<module> > in libc.so.6 stat", x.FileWait, either(faulty, second, 0))
			j.each(func(p *x.Process) { p.Threads[0].CPU -= either(faulty, time.Second, 0) })
			j.asPython()
		}})
}

func TestAScriptSavesWhatItsLinesSpendOutsideLoops(t *testing.T) {
	j := newJob(1, 1)
	j.inLoops(4)
	j.Add(script, x.Samples, 200)
	j.Add(script+" > in python3 PyNumber_Add", x.Samples, 200)
	j.Add(strings.Replace(script, "app.py:3", "app.py:4", 1)+" > in python3 list_sort", x.Samples, 200)
	wantSaving(t, j.asPython().first(t, "python-loop", "app.py:3 (40%)"), 4)

	j = newJob(1, 1)
	j.inLoops(4)
	j.Add(script, x.Samples, 100)
	for _, step := range []string{"parse", "promote", "allocate", "wrap"} {
		j.Add(ufunc+" > in site-packages/numpy/umath.so "+step, x.Samples, 100)
	}
	j.Add(ufunc+" > loop add.LOOP.1", x.Samples, 100)
	j.Loops[0].Innermost = true
	wantSaving(t, j.asPython().first(t, "tiny-numpy-calls", "app.py:3 (50%)"), 5)

	j = newJob(1, 1)
	j.inLoops(4)
	for _, function := range []string{"core.Series.__init__", "core.Series.__getitem__", "core.new_block", "io.to_html"} {
		j.Add(script+" > in site-packages/pandas/frame.py pandas."+function+bytecode, x.Samples, 150)
	}
	wantSaving(t, j.asPython().first(t, "pandas-rows", "app.py:3 (60%)", "whole columns"), 6)

	j = newJob(1, 1)
	j.inLoops(7)
	j.Add(script+" > in site-packages/mpi4py/MPI.so PyMPI_bcast > in python3 PyBytes_FromString", x.Samples, 300)
	wantSaving(t, j.asPython().first(t, "pickled-messages", "Bcast"), 3)
}

func TestNoFlagIsAdvisedForAPackage(t *testing.T) {
	j := only("polynomial")
	j.first(t, "scalar-loops")
	j.Add(script, x.Samples, 1)
	j.Modules[j.Functions[j.Loops[0].Function].Module] = x.Module{Path: "/env/site-packages/scipy/special.so"}
	_, findings := j.asPython().judge(t)
	for _, f := range findings {
		if len(f.Remedies) > 0 || strings.Contains(f.Advice, " -") {
			t.Errorf("a package gets %+v", f)
		}
	}
}
