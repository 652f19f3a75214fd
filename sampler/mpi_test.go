package sampler

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pat/internal/testkit"
)

// sinceMPI41 declares what Debian's MPICH is too old for. A newer header's declarations replace these.
const sinceMPI41 = `
int MPI_Buffer_flush(void);
int MPI_Buffer_iflush(MPI_Request *);
int MPI_Comm_flush_buffer(MPI_Comm);
int MPI_Comm_iflush_buffer(MPI_Comm, MPI_Request *);
int MPI_Comm_detach_buffer(MPI_Comm, void *, int *);
int MPI_Comm_detach_buffer_c(MPI_Comm, void *, MPI_Count *);
int MPI_Session_flush_buffer(MPI_Session);
int MPI_Session_iflush_buffer(MPI_Session, MPI_Request *);
int MPI_Session_detach_buffer(MPI_Session, void *, int *);
int MPI_Session_detach_buffer_c(MPI_Session, void *, MPI_Count *);
int MPI_Request_get_status_all(int, const MPI_Request[], int *, MPI_Status[]);
int MPI_Request_get_status_any(int, const MPI_Request[], int *, int *, MPI_Status *);
int MPI_Request_get_status_some(int, const MPI_Request[], int *, int[], MPI_Status[]);
`

// The wrappers are built without mpi.h, so nothing else would notice a row that miscounts.
func TestMPITableAgreesWithTheHeader(t *testing.T) {
	testkit.Need(t, "gcc", "mpicc.mpich")
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "a.c"), []byte("#include <mpi.h>\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	declared := map[string][]string{}
	header := sinceMPI41 + testkit.Run(t, folder, "mpicc.mpich", "-E", "-P", "a.c")
	for _, match := range regexp.MustCompile(`\bint (MPI_\w+)\(([^)]*)\)`).FindAllStringSubmatch(header, -1) {
		declared[match[1]] = strings.Split(match[2], ",")
	}
	declared["MPI_Finalize"], declared["MPI_Buffer_flush"] = nil, nil

	source := testkit.Run(t, "runtime", "gcc", "-E", "-P", "-D_GNU_SOURCE", "-I.", "-Icpu/x86", "lib/mpi/wrappers.c")
	rows := regexp.MustCompile(`static struct function function_(\w+) = ([^;]*);`).FindAllStringSubmatch(source, -1)
	if len(rows) < 300 {
		t.Fatalf("found only %d rows", len(rows))
	}
	fields := regexp.MustCompile(`\.(\w+) = \{?(\d+)(?:, (\d+)(?:, ([A-Z |]+))?\})?`)
	for _, row := range rows {
		name := "MPI_" + row[1]
		parameters, isDeclared := declared[name]
		if !isDeclared {
			t.Errorf("mpi.h has no %s", name)
			continue
		}
		expect := func(place, pattern string) {
			at, _ := strconv.Atoi(place)
			if at > len(parameters) || at > 0 && !regexp.MustCompile(pattern).MatchString(parameters[at-1]) {
				t.Errorf("argument %d of %s%q should match %s", at, name, parameters, pattern)
			}
		}
		for _, field := range fields.FindAllStringSubmatch(row[2], -1) {
			switch field[1] {
			case "arity":
				if field[2] != strconv.Itoa(len(parameters)) {
					t.Errorf("%s has %d arguments, not %s", name, len(parameters), field[2])
				}
			case "sent", "in_place", "received":
				count := map[bool]string{false: `int`, true: `MPI_Count`}[strings.Contains(row[2], ".is_large")]
				ending := map[bool]string{false: `$`, true: `s\[\]$`}
				expect(field[2], count+` \w*count`+ending[strings.Contains(field[4], "COUNTS")])
				expect(field[3], `MPI_Datatype \w*type`+ending[strings.Contains(field[4], "TYPES")])
			default:
				expect(field[2], map[string]string{
					"peer": `int (dest|target_rank|rank)`, "root": `int root`, "communicator": `MPI_Comm (comm|comm_old|intercomm)$`,
					"makes":  `MPI_Comm \*`,
					"window": `MPI_Win win`, "status": `MPI_Status`, "source": `int (source|dest)`, "partitions": `int partitions`,
					"request": `MPI_Request \*`, "requests": `MPI_Request`, "matched": `MPI_Message \*`, "flag": `int \*(flag)?$`,
					"index": `int \*(indx|index)?$`, "indices": `int( array_of_indices)?\[\]`,
				}[field[1]])
			}
		}
	}
}
