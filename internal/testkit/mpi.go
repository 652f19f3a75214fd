package testkit

// LoopbackMPI is the environment that keeps MPI on this machine, and lets it run more ranks than there are cores.
var LoopbackMPI = []string{
	"OMPI_MCA_btl=self,vader",
	"OMPI_MCA_pml=ob1",
	"OMPI_MCA_oob_tcp_if_include=lo",
	"OMPI_MCA_rmaps_base_oversubscribe=1",
	"OMPI_ALLOW_RUN_AS_ROOT=1",
	"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
	"UCX_TLS=self,sm",
	"OCL_ICD_VENDORS=/nonexistent", // hwloc would start every OpenCL driver in MPI_Init
}
