package experiment

import "strings"

// Activity is what a program does in a group, as findings and pictures tell it apart.
type Activity uint8

// The activities.
const (
	InLibrary Activity = iota // one that has none of the others
	InUserCode
	InMath
	InHeap
	InThreads
	InOpenMP
	InIO
	InDevice // its driver, or the runtime that offloads to it
	InMPI
	InMPIWait
	InMPIStart // MPI_Init and MPI_Finalize
	Activities // how many there are
)

// GroupSHMEM is OpenSHMEM, which the reports count as they do MPI.
const GroupSHMEM = "SHMEM"

var activities = map[string]Activity{
	GroupUser: InUserCode, GroupHeap: InHeap, GroupPthread: InThreads, GroupOpenMP: InOpenMP,
	GroupBLAS: InMath, GroupLAPACK: InMath, GroupFFTW: InMath, GroupMath: InMath,
	GroupIO: InIO, GroupHDF5: InIO, GroupNetCDF: InIO,
	GroupCUDA: InDevice, GroupOpenCL: InDevice, GroupOpenACC: InDevice, GroupTarget: InDevice, GroupHIP: InDevice, GroupDevice: InDevice,
	GroupMPI: InMPI, GroupMPISync: InMPIWait, GroupSHMEM: InMPI, GroupSHMEM + syncSuffix: InMPIWait,
}

// GroupActivity returns the activity of a group as a whole.
func GroupActivity(group string) Activity { return activities[group] }

// FunctionActivity also goes by the name, since not all of MPI communicates.
func FunctionActivity(group, name string) Activity {
	if group == GroupMPI {
		switch name = strings.ToLower(name); {
		case strings.Contains(name, "mpi_file_"):
			return InIO
		case strings.Contains(name, "mpi_init"), strings.Contains(name, "mpi_finalize"), strings.Contains(name, "mpi_session_"):
			return InMPIStart
		}
	}
	if group == GroupSHMEM && (strings.HasPrefix(name, "shmem_init") || name == "shmem_finalize" || name == "start_pes") {
		return InMPIStart
	}
	return activities[group]
}

// IsMPI takes in waiting, and MPI's start and end.
func (a Activity) IsMPI() bool { return a >= InMPI }
