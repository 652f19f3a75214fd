package advice

// The reference BLAS does its work in the routines of the interface themselves, and a tuned one in kernels below them.
// So samples in dgemm's own code give it away, whatever the library is called, and in a copy that the program carries too.

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

var (
	matrixRoutine = regexp.MustCompile(`^[sdcz](gemm|symm|hemm|syr2?k|her2?k|trmm|trsm)_?$`)
	vectorRoutine = regexp.MustCompile(`^([sdcz](ge|gb|sy|he|tr|sp)[ms]v|[sdcz](ger[uc]?|syr2?|her2?|axpy|dot[uc]?|scal|copy|swap|rot)|` +
		`i[sdcz]amax|[sd][cz]?(nrm2|asum))_?$`)
	tunedName = regexp.MustCompile(`openblas|mkl|blis|atlas|libsci|armpl|essl|nvpl`)
)

// tunedLibrary is a BLAS with 32-bit integers that can be preloaded.
type tunedLibrary struct {
	title, file string
	threads     string // the variable for its own threads
	hasLAPACK   bool
}

var tunedLibraries = []tunedLibrary{
	{"OpenBLAS", "libopenblas.so*", "OPENBLAS_NUM_THREADS", true},
	{"MKL", "libmkl_rt.so*", "MKL_NUM_THREADS", true},
	{"BLIS", "libblis.so*", "BLIS_NUM_THREADS", false},
}

// libraryFolders are patterns: those of the user's environment, of the library that ran, and then the usual ones.
func libraryFolders(inUse string) []string {
	folders := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
	for _, name := range strings.Fields("OPENBLAS_ROOT OPENBLAS_HOME OPENBLAS_DIR EBROOTOPENBLAS MKLROOT AOCL_ROOT BLIS_ROOT CONDA_PREFIX") {
		if root := os.Getenv(name); root != "" {
			folders = append(folders, root+"/lib", root+"/lib64", root+"/lib/intel64")
		}
	}
	return append(folders, filepath.Dir(inUse), filepath.Dir(filepath.Dir(inUse)), os.Getenv("HOME")+"/.local/lib",
		"/usr/lib64", "/usr/lib/*-linux-gnu", "/usr/local/lib", "/opt/OpenBLAS/lib", "/opt/intel/oneapi/mkl/latest/lib")
}

// findTuned looks on the machine that makes the report, so that a library installed since the run is found.
func findTuned(inUse string) (found []tunedLibrary) {
	for _, library := range tunedLibraries {
		for _, folder := range filter(libraryFolders(inUse), filepath.IsAbs) {
			files, _ := filepath.Glob(filepath.Join(folder, library.file))
			if at := slices.IndexFunc(files, canPreload); at >= 0 {
				library.file = files[at]
				found = append(found, library)
				break
			}
		}
	}
	return found
}

// canPreload refuses a name that the loader would split.
func canPreload(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && !strings.ContainsAny(file, " :")
}

// vectorShare is the peak of scalar arithmetic, as a share of that of full vectors.
func (r *run) vectorShare() float64 {
	if c := r.Run.Ceilings; c.IsUsable() && c.Widths[len(c.Widths)-1].GFLOPS > 0 {
		return c.Widths[0].GFLOPS / c.Widths[len(c.Widths)-1].GFLOPS
	}
	return 64 / float64(max(r.Run.CPU.VectorBits, 64))
}

func referenceBLAS(r *run) *lead {
	var inMatrices float64
	routines := filter(r.ranking(r.seconds, anywhere, byLeaf), func(t ranked) bool {
		f := &r.Functions[t.index]
		if f.Module == none || !r.Modules[f.Module].Executable && tunedName.MatchString(r.Modules[f.Module].Path) {
			return false
		}
		// A user's own routine may have such a name, but not Fortran's symbol for it too.
		if matrixRoutine.MatchString(f.Name) && (r.groups[t.index] != experiment.GroupUser || f.Symbol == strings.TrimSuffix(f.Name, "_")+"_") {
			inMatrices += t.seconds
			return true
		}
		return vectorRoutine.MatchString(f.Name) && r.groups[t.index] != experiment.GroupUser
	})
	l := &lead{about: sum(routines, seconds), overrides: true}
	if !r.isSure(l.about) {
		return nil
	}
	hottest := routines[0].index
	module := r.Modules[r.Functions[hottest].Module]
	l.Title, l.Seconds = "The reference BLAS", inMatrices*(1-r.vectorShare())
	l.Place = r.place(r.hottestSpot(r.seconds, func(s *site) bool { return s.leaf == hottest }))
	l.Text = sprintf("%s of the run is in the plain loops of %s, in %s.", percent(r.ofQuiet(l.about)),
		enumerate(routines, func(t ranked) string { return sprintf("%s (%s)", r.name(t.index), percent(r.ofQuiet(t.seconds))) }), module.Path)
	if l.Seconds > 0 {
		l.Text += " A tuned library multiplies matrices near the peak of the CPU's vectors, unless they are tiny."
	} else {
		l.Text += " Work on vectors mostly waits for memory, so no saving is promised."
	}
	found := findTuned(module.Path)
	switch {
	case r.groups[hottest] == experiment.GroupUser:
		l.Advice = "The program carries its own copy. Leave that out, and link with a tuned library, as by -lopenblas."
	case len(found) == 0:
		l.Advice = "No tuned library was found on this machine. Load a module of OpenBLAS, " +
			map[bool]string{true: "ArmPL", false: "MKL"}[r.Run.CPU.IsArm] + " or BLIS, or install one without " +
			"root, as by conda install libopenblas. Then report again, for the line that switches to it."
	default:
		l.Remedies = preloading(found)
		l.Advice = sprintf("This machine has %s, which needs no rebuild, and may change results in the last bits.", found[0].title)
		if found[0].hasLAPACK {
			l.Advice += " It replaces LAPACK too."
		}
	}
	return l
}

// preloading keeps each library to one thread, as the reference is, so that it takes no other rank's core.
func preloading(libraries []tunedLibrary) (remedies []document.Remedy) {
	for _, library := range libraries {
		remedy := setting(library.title, "LD_PRELOAD", library.file, library.threads, "1")
		remedy.MayChangeResults = true
		remedies = append(remedies, remedy)
	}
	return remedies
}
