package tables_test

import (
	"slices"
	"strings"
	"testing"

	"pat/internal/experiment"
	"pat/internal/tables"
)

// The runtime knows libraries by how their names start, and reports by patterns.
func TestRuntimeAndReportsAgreeOnLibraries(t *testing.T) {
	groupOf := func(start string) string {
		name := strings.TrimSuffix(strings.Replace(start, "-2.", "-2.28", 1), ".")
		return experiment.LibraryGroup(name + ".so")
	}
	for _, start := range tables.List("OPENMP_RUNTIMES") {
		if group := groupOf(start); group != experiment.GroupOpenMP {
			t.Errorf("reports put the OpenMP runtime %s in %s", start, group)
		}
	}
	for _, start := range tables.List("OTHER_RUNTIMES") {
		if groupOf(start) == experiment.GroupUser {
			t.Errorf("reports take %s for user code", start)
		}
	}
}

func TestMPILibraries(t *testing.T) {
	for path, want := range map[string]bool{
		"/usr/lib/libmpi.so.40": true, "libmpi_mpifh.so.40": true, "libmpich.so.12": true, "libmpifort.so.12": true,
		"libmpi_cray.so.12": true, "/wheel/libmpi-1a2b3c.so.12": true, "/lib/libmpi.so.12 (deleted)": true,
		"libmpir.so.23": false, "libmpfr.so.6": false, "libpat-mpi.so": false, "libopen-pal.so.40": false, "/libmpi.d/libapp.so": false,
	} {
		if tables.IsMPILibrary(path) != want || want && experiment.LibraryGroup(path) != experiment.GroupMPI {
			t.Errorf("%s is MPI: %v, in the group %s", path, tables.IsMPILibrary(path), experiment.LibraryGroup(path))
		}
	}
}

func TestReportsKnowEveryTraceGroup(t *testing.T) {
	for _, row := range tables.Rows("libraries.def", "LIBRARY") {
		isListed := slices.ContainsFunc(experiment.SystemLibraries, func(l experiment.Libraries) bool { return l.Group == row[1] })
		if row[0] != strings.ToLower(row[1]) || !isListed && row[1] != experiment.GroupString {
			t.Errorf("-g %s leads to the group %s; listed: %v", row[0], row[1], isListed)
		}
	}
}
