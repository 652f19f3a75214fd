package stacks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func user(function string, line int) Frame {
	return Frame{Function: function, File: "/src/a.c", Line: line}
}

func system(function, module string) Frame {
	return Frame{Function: function, Module: module, IsSystem: true}
}

func functionsOf(stack Stack) string {
	var names []string
	for _, frame := range stack {
		names = append(names, frame.Function)
	}
	return strings.Join(names, " > ")
}

func TestFoldKeepsWhatUserCodeCalled(t *testing.T) {
	start, main := system("__libc_start_main", "libc.so.6"), user("main", 1)
	for want, stack := range map[string]Stack{
		"main > MPI_Recv": {
			start, main, system("pmpi_recv_", "libmpi_mpifh.so"), system("PMPI_Recv", "libmpi.so"), system("poll", "libc.so.6"),
		},
		"main > MPI_Wait": {start, main, user("PMPI_Wait", 2), user("progress", 3)},
		"main > read":     {main, system("wrapper", "libpat.so"), system("__GI_read", "libc.so.6")},
		"main > qsort > compare > libgomp.so": {
			main, system("qsort", "libc.so.6"), system("sort", "libc.so.6"), user("compare", 2),
			system("libgomp.so+0x10", "libgomp.so"),
		},
		"poll": {start, system("poll", "libc.so.6")},
	} {
		if got := functionsOf(fold(stack)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMutualRecursionIsShownOnce(t *testing.T) {
	stack := Stack{user("main", 1)}
	for range 1000 {
		stack = append(stack, user("even", 2), user("odd", 3))
	}
	const want = "main > even > odd > (recursion: 2 frames repeated 1000 times) > leaf"
	if got := functionsOf(foldRecursion(append(stack, user("leaf", 4)))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheOddRankOfALargeJobComesFirstAndNamesStayText(t *testing.T) {
	job := Job{Snapshots: 2}
	for rank := range 10_000 {
		stack := Stack{user("main", 9), system("MPI_Barrier", "")}
		if rank == 3 {
			stack = Stack{user("main", 8), user("operator\"\"\x1b[2J\n=x\\", 4)}
		}
		job.Processes = append(job.Processes, Process{Target: Target{100 + rank, rank, 10_002}, Main: []Stack{stack, stack},
			Host: "\x1b\n=", Program: "\x1b\n=", Others: []Stack{{system("\x1b\n=", "\x1b\n=")}}})
	}
	failed := saved{Process: job.Processes[3], cause: "failed"}
	text, graph := string(job.Text())+failed.headline(), string(job.Dot(true))+string(job.Dot(false))
	lines := strings.Split(text, "\n")
	if !strings.HasPrefix(lines[1], "  rank 3 ") || !strings.HasPrefix(lines[2], "  ranks 0-2,4-9999  stuck in MPI_Barrier") ||
		!strings.Contains(text, "Not seen: ranks 10000-10001 of 10002") {
		t.Error(text)
	}
	if strings.Contains(text+graph, "\x1b") || strings.Contains(text+graph, "\n=") ||
		!strings.Contains(graph, `"operator\"\"\\x1b[2J\\n=x\\"`) {
		t.Errorf("a name is not escaped in\n%q\n%q", text, graph)
	}
}

func TestASavedStackCountsOnlyWhenItIsWhole(t *testing.T) {
	const whole = "process 1 2 77 node\nrole mpi\nsignal 11 1 16 0\nmodule 1 ab /no/such program\nframe 1 4096\nframe 9 1\nend 2"
	directory := t.TempDir()
	if err := os.Mkdir(filepath.Join(directory, crashFolder), 0o777); err != nil {
		t.Fatal(err)
	}
	for size := range len(whole) + 1 {
		if err := os.WriteFile(filepath.Join(directory, crashFolder, "stack.1.77"), []byte(whole[:size]), 0o666); err != nil {
			t.Fatal(err)
		}
		job := Saved(directory, false)
		if (job != nil) != (size == len(whole)) {
			t.Fatalf("%q gives %v", whole[:size], job)
		}
		if job != nil && !strings.Contains(string(job.Text()), "(file removed or rebuilt) in such program (SIGSEGV)") {
			t.Error(string(job.Text()))
		}
	}
}
