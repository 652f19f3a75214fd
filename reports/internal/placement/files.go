package placement

import (
	"fmt"
	"strconv"
	"strings"

	"pat/reports/internal/document"
)

// files names nodes by their place in the allocation, since the next job will have other ones.
func files(nodes, sizes []int, threads int) []File {
	var slurm, openMPI, cray []byte
	ranksOn := make([][]string, len(sizes))
	for rank, node := range nodes {
		first := len(ranksOn[node]) * threads
		cores := strconv.Itoa(first)
		if threads > 1 {
			cores += fmt.Sprint("-", first+threads-1)
		}
		slurm = fmt.Appendln(slurm, node)
		openMPI = fmt.Appendf(openMPI, "rank %d=+n%d slot=%s\n", rank, node, cores)
		ranksOn[node] = append(ranksOn[node], strconv.Itoa(rank))
	}
	for _, ranks := range ranksOn {
		cray = fmt.Appendln(cray, strings.Join(ranks, ","))
	}
	return []File{
		{"rank_order.slurm", slurm, document.Step{Purpose: "With Slurm, in the job script",
			Command: "scontrol show hostnames | awk 'NR == FNR { host[NR - 1] = $0; next } { print host[$1] }' " +
				"- rank_order.slurm " +
				fmt.Sprintf("> rank_order.hosts && SLURM_HOSTFILE=rank_order.hosts srun -n %d -m arbitrary ...", len(nodes))}},
		{"rank_order.openmpi", openMPI, document.Step{Purpose: "With Open MPI, in the job script",
			Command: fmt.Sprintf("mpirun -n %d --rankfile rank_order.openmpi ...", len(nodes))}},
		{"MPICH_RANK_ORDER.Pat", cray, document.Step{Purpose: "With Cray MPICH",
			Command: "cp MPICH_RANK_ORDER.Pat MPICH_RANK_ORDER && export MPICH_RANK_REORDER_METHOD=3"}},
	}
}
