package experiment

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"pat/internal/python"
	"pat/internal/tables"
)

// The groups of functions. A user's list of libraries may name more.
const (
	GroupUser    = "USER"
	GroupMPI     = "MPI"
	GroupMPISync = "MPI_SYNC"
	GroupOpenMP  = "OMP"
	GroupIO      = "IO"
	GroupBLAS    = "BLAS"
	GroupLAPACK  = "LAPACK"
	GroupFFTW    = "FFTW"
	GroupHDF5    = "HDF5"
	GroupNetCDF  = "NETCDF"
	GroupMath    = "MATH"
	GroupHIP     = "HIP"
	GroupHeap    = "HEAP"
	GroupString  = "STRING"
	GroupPthread = "PTHREAD"
	GroupOther   = "ETC"
)

// LibrariesVariable names the environment variable that changes the list of system libraries.
// It holds items such as "libpetsc" (in ETC), "libpetsc*=PETSC" and "libopenblas*=USER".
const LibrariesVariable = "PAT_SYSTEM_LIBRARIES"

// Libraries gives a group to the libraries whose names match one of some shell patterns.
// A library's name is that of its file, up to ".so".
type Libraries struct {
	Group    string
	Patterns []string
}

// SystemLibraries is the built-in list. The first match wins; every other library is user code.
var SystemLibraries = withTraceGroups([]Libraries{
	{GroupMPI, slices.Concat(startingAs(tables.List("MPI_LIBRARIES")), strings.Fields(`libfmpich* libmpl libopa libpat*mpi*
		libopen-pal libopen-rte libprrte libmca_* mca_* pmix_mca_* libpmi libpmi2 libpmix libpals libhwloc hwloc_*
		libevent_core-* libevent_pthreads-* libucp libucs libucs_* libuct libuct_* libucm libucm_* libucc libucc_* libhcoll
		libfabric lib*-fi libpsm2 libpsm_infinipath libibverbs lib*-rdmav* librdmacm libmlx[45] libefa libcxi
		libxpmem libugni libudev libnl-* libpciaccess libmunge`))},
	{GroupCUDA, append(startingAs(tables.List("CUDA_DRIVERS")),
		strings.Fields(`libcudart libcudart-* libcupti libnvidia-ptxjitcompiler libnvidia-nvvm libnvidia-gpucomp`)...)},
	{GroupOpenCL, startingAs(slices.Concat(tables.List("OPENCL_LOADERS"), tables.List("OPENCL_DRIVERS")))},
	{GroupTarget, strings.Fields(`libomptarget* libgomp-plugin-*`)},
	{GroupOpenACC, strings.Fields(`libacchost libaccdev* libcrayacc*`)},
	{GroupHIP, strings.Fields(`libamdhip64 libhsa-runtime64 libhsakmt`)},
	{GroupOpenMP, append(startingAs(tables.List("OPENMP_RUNTIMES")), "libmkl_*_thread")},
	{GroupBLAS, strings.Fields(`libblas libblas64 libcblas libopenblas* libscipy_openblas* libblis* libflexiblas* lib[st]atlas libatlas libf77blas
		libmkl_* libsci_* libessl* libarmpl*`)},
	{GroupLAPACK, strings.Fields(`liblapack* libscalapack* libflame`)},
	{GroupFFTW, strings.Fields(`libfftw*`)},
	{GroupHDF5, strings.Fields(`libhdf5*`)},
	{GroupNetCDF, strings.Fields(`libnetcdf* libpnetcdf`)},
	{GroupMath, strings.Fields(`libm libm-2.* libmvec libmvec-2.* libquadmath libimf libsvml libamdlibm libalm libpgmath
		libcraymath`)},
	{GroupHeap, strings.Fields(`libjemalloc libtcmalloc* libtbbmalloc* libmimalloc`)},
	{GroupPthread, strings.Fields(`libpthread libpthread-2.*`)},
	{GroupOther, strings.Fields(`libc libc-2.* ld-linux* ld-2.* linux-vdso ?vdso? ?vsyscall? libdl libdl-2.* librt librt-2.*
		libutil libresolv libnss_* libnuma libgcc_s libatomic libstdc++ libc++ libc++abi libunwind libgfortran libgfortran-*
		libflang* libFortranRuntime libifcore* libifport libintlc libirc libnvf libnvc libnvcpumath lib[fu] libfi libcsup
		lib[altm]san libubsan libhwasan libclang_rt.* libstd-* libpat libpat-*`)},
})

// withTraceGroups adds the groups that only libraries.def knows, so that a row there is all that a new one takes.
func withTraceGroups(list []Libraries) []Libraries {
	for _, row := range tables.Rows("libraries.def", "LIBRARY") {
		if group := row[1]; group != GroupString && !slices.ContainsFunc(list, func(l Libraries) bool { return l.Group == group }) {
			list = append(list, Libraries{group, startingAs(strings.Fields(row[2]))})
		}
	}
	return list
}

// startingAs turns the starts of files' names into patterns.
func startingAs(starts []string) (patterns []string) {
	for _, start := range starts {
		patterns = append(patterns, strings.TrimSuffix(start+"*", ".*"))
	}
	return patterns
}

// routines sorts the functions of the general libraries, those in ETC, by their names.
var routines = []struct {
	group string
	names *regexp.Regexp
}{
	{GroupMPI, regexp.MustCompile(`^P?MPIX?_`)},
	{GroupOpenMP, regexp.MustCompile(`^(GOMP_|omp_|__kmpc_)`)},
	{GroupPthread, regexp.MustCompile(`^_*(GI_+)?(pthread_|sem_|lll_lock)`)},
	{GroupHeap, regexp.MustCompile(`^_*(GI_+)?(libc_)?((m|c|re|v|aligned_)alloc|c?free|(posix_)?memalign|s?brk|` +
		`mmap(64)?|munmap|mremap|int_(malloc|free|realloc)|operator (new|delete)(\[\])?)$`)},
	{GroupString, regexp.MustCompile(`^_*(GI_+)?(w?mem(cpy|pcpy|move|set|cmp|r?chr|mem)|bzero|bcmp|` +
		`st[rp]n?(len|cpy|cat|cmp|casecmp|r?chr|chrnul|str|dup|c?spn|tok))(_|$)`)},
	{GroupIO, regexp.MustCompile(`^_*(GI_+)?(libc_|IO_(new_)?|isoc\d+_)?(p?(read|write)v?|f?(open|close|sync|seeko?)|` +
		`openat|creat|lseek|fdatasync|f(read|write|flush|gets|getc|putc)|f?puts|v?f?(printf|scanf)|getline)` +
		`(64)?(_chk|_unlocked)?$|^_gfortran_(st|transfer)_|^std::(basic_(filebuf|[io]?f?stream)|[io]stream|__ostream_insert)`)},
}

// UserLibraries reads the user's changes to the list. With an error it also returns the items that are sound.
func UserLibraries() (list []Libraries, err error) {
	for _, item := range strings.Split(os.Getenv(LibrariesVariable), ",") {
		pattern, group, named := strings.Cut(item, "=")
		pattern, group = strings.TrimSpace(pattern), strings.ToUpper(strings.TrimSpace(group))
		if !named {
			group = GroupOther
		}
		if _, bad := path.Match(pattern, ""); bad != nil || group == "" || named && pattern == "" {
			err = fmt.Errorf("%s holds %q; write a library's name or pattern, then =GROUP if you like, as in libpetsc*=PETSC",
				LibrariesVariable, item)
		} else if pattern != "" {
			list = append(list, Libraries{group, []string{libraryName(pattern)}})
		}
	}
	return list, err
}

func libraryName(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".so")
	return name
}

// LibraryGroup returns the group of the shared library at a path: GroupUser unless it is listed.
func LibraryGroup(file string) string {
	name := libraryName(file)
	own, _ := UserLibraries() // commands report the error once
	for _, libraries := range append(own, SystemLibraries...) {
		for _, pattern := range libraries.Patterns {
			if matched, _ := path.Match(pattern, name); matched {
				return libraries.Group
			}
		}
	}
	return GroupUser
}

// IsSystemLibrary tells whether the shared library at a path is anything but user code.
func IsSystemLibrary(file string) bool {
	return LibraryGroup(file) != GroupUser
}

// Groups returns the group of each function.
func (e *Experiment) Groups() []string {
	modules := make([]string, len(e.Modules))
	for i, module := range e.Modules {
		modules[i] = GroupUser
		if module.Python == PythonInterpreter {
			modules[i] = GroupPython
		} else if !module.Executable && module.Python != PythonSource {
			modules[i] = cmp.Or(module.Serves, LibraryGroup(module.Path))
		}
	}
	groups := make([]string, len(e.Functions))
	for i, function := range e.Functions {
		switch {
		case function.Group != "":
			groups[i] = function.Group
		case function.Name == "_start":
			groups[i] = GroupOther
		case function.Module == None:
			groups[i] = GroupUser
		case e.Modules[function.Module].Python == PythonHost && python.IsRoutine(function.Name):
			groups[i] = GroupPython
		case modules[function.Module] == GroupUser && IsOpenMPRoutine(function.Name):
			groups[i] = GroupOpenMP
		case modules[function.Module] == GroupUser && IsCoarrayRoutine(function.Name):
			groups[i] = GroupMPI
		case modules[function.Module] == GroupUser && cudaRoutine.MatchString(function.Name):
			groups[i] = GroupCUDA
		case modules[function.Module] == GroupOther:
			groups[i] = routineGroup(function.Name)
		default:
			groups[i] = modules[function.Module]
		}
	}
	return groups
}

// IsOpenMPRoutine knows a function of an OpenMP runtime by its name, as it must where that is linked statically.
func IsOpenMPRoutine(name string) bool {
	return slices.ContainsFunc([]string{"GOMP_", "gomp_", "__kmp"}, func(start string) bool { return strings.HasPrefix(name, start) })
}

// cudaRoutine knows CUDA's runtime, which nvcc links statically. Programs have functions of their own that start with cuda.
var cudaRoutine = regexp.MustCompile(`^(libcudart_static_|__cudart\d|cuda(Memcpy|Memset|LaunchKernel|GraphLaunch|Malloc|Free|HostAlloc|` +
	`(Device|Stream|Event)(Synchronize|Query))(Async|2D|3D|Host|Managed|ToSymbol|FromSymbol)*(_pt[sd][sz])?$)`)

func routineGroup(name string) string {
	for _, routine := range routines {
		if routine.names.MatchString(name) {
			return routine.group
		}
	}
	return GroupOther
}
