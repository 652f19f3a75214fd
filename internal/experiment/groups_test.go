package experiment

import (
	"slices"
	"strings"
	"testing"
)

func TestLibraryGroup(t *testing.T) {
	t.Setenv(LibrariesVariable, " libpetsc* = petsc, libopenblas*=USER,libz.so.1,")
	for file, want := range map[string]string{
		"/lib/libc.so.6": "ETC", "/lib64/libc-2.28.so": "ETC", "[vdso]": "ETC", "/lib64/ld-linux-x86-64.so.2": "ETC",
		"/lib/libm.so.6": "MATH", "/lib/openmpi3/mca_btl_vader.so": "MPI", "/lib/libmpich.so.12": "MPI", "libuct_ib.so.0": "MPI",
		"/usr/lib/liblammps.so.0": "USER", "libcool.so": "USER", "libmpirical.so": "USER", "libpatch.so": "USER",
		"libpetsc_real.so.3": "PETSC", "libopenblasp-r0.3.21.so": "USER", "libz.so.1.2.13": "ETC",
	} {
		if got := LibraryGroup(file); got != want {
			t.Errorf("%s is in %s, want %s", file, got, want)
		}
	}
}

func TestBadLibraryList(t *testing.T) {
	for _, item := range []string{"lib[a", "liba=", "=MPI"} {
		t.Setenv(LibrariesVariable, "libz,"+item)
		if list, err := UserLibraries(); err == nil || !strings.Contains(err.Error(), item) || len(list) != 1 {
			t.Errorf("%q gives %v, %v", item, list, err)
		}
	}
}

func TestAttribute(t *testing.T) {
	modules := []string{"app", "libc.so.6", "libmpi.so.40"}
	for _, test := range []struct{ stack, pruned, group string }{
		{"app:_start libc.so.6:start app:main", "main", "USER"},
		{"app:main libmpi.so.40:MPI_Send libmpi.so.40:progress libc.so.6:memcpy", "MPI_Send", "MPI"},
		{"app:main libc.so.6:qsort app:compare", "compare", "USER"},
		{"app:main libc.so.6:qsort app:compare libc.so.6:__strcmp_avx2", "__strcmp_avx2", "STRING"},
		{"app:main libc.so.6:malloc libc.so.6:sbrk", "malloc", "HEAP"},
		{"app:main libc.so.6:fwrite libc.so.6:write", "fwrite", "IO"},
		{"libc.so.6:clone libc.so.6:start_thread libmpi.so.40:listen libc.so.6:poll", "listen", "MPI"},
		{"app:main app:GOMP_barrier app:gomp_team_barrier_wait_end", "GOMP_barrier", "OMP"},
		{"app:_start libc.so.6:start libc.so.6:exit", "exit", "ETC"},
	} {
		e := Experiment{Contexts: []Context{{Parent: None}}}
		for _, module := range modules {
			e.Modules = append(e.Modules, Module{Path: module, Executable: module == "app"})
		}
		for i, frame := range strings.Fields(test.stack) {
			module, name, _ := strings.Cut(frame, ":")
			e.Functions = append(e.Functions, Function{Name: name, Module: slices.Index(modules, module)})
			e.Contexts = append(e.Contexts, Context{int32(2 * i), KindFunction, int32(i)}, Context{int32(2*i + 1), KindLine, 0})
		}
		leaf := len(e.Contexts) - 1
		a := e.Attribute(true)
		if function := e.Contexts[a.Owners[leaf]].Ref; e.Functions[function].Name != test.pruned || a.Groups[function] != test.group {
			t.Errorf("%s goes to %s in %s", test.stack, e.Functions[function].Name, a.Groups[function])
		}
		if owner := e.Attribute(false).Owners[leaf]; int(owner) != leaf-1 {
			t.Errorf("unpruned, %s goes to context %d", test.stack, owner)
		}
	}
}
