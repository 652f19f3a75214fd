package convert

import (
	"path/filepath"
	"slices"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

func (r *recording) isCUDACall(node int32) bool {
	return r.isKind(node, xf.KindCall) && r.raw.Label(r.raw.Nodes[node].Detail) == experiment.GroupCUDA
}

// noteUnmeasuredDevices keeps a device that no source saw from passing for none.
func (r *recording) noteUnmeasuredDevices() {
	settings := r.raw.Settings()
	if r.process.Ending == experiment.Detached || !settings.Flag("PAT_RT_ACC_RECORD") {
		return
	}
	if r.callsUnmeasured(experiment.GroupOpenCL, "libpat-opencl.so") {
		r.Note(experiment.UnmeasuredDevice, "The program uses OpenCL, but its kernels and copies were not measured: its libOpenCL "+
			"takes no layers. Put that of ocl-icd 2.3 or later, or a Khronos loader of 2021 or later, first on LD_LIBRARY_PATH.", r.pe)
	}
	if r.callsUnmeasured(experiment.GroupCUDA, "libpat-cuda.so") {
		r.Note(experiment.UnmeasuredDevice, "The program uses CUDA, but its kernels and copies were not measured. "+
			"-g cuda, for pat-run or pat-build, asks for that; it has never been tried on a GPU.", r.pe)
	}
}

// callsUnmeasured goes by the stacks that lead from user code into a driver, since MPI loads drivers in any program.
func (r *recording) callsUnmeasured(group, source string) bool {
	isOfGroup := func(b *binary) bool { return b != nil && b.group == group }
	isSource := func(b *binary) bool { return b != nil && filepath.Base(b.path) == source }
	if !slices.ContainsFunc(r.modules, isOfGroup) || slices.ContainsFunc(r.modules, isSource) {
		return false
	}
	groupOf := func(node int32) string {
		if !r.isKind(node, xf.KindFrame) {
			return ""
		}
		return r.keyOf(xf.Code(r.raw.Nodes[node].Key)).binary.group
	}
	for i := range r.raw.Nodes {
		if groupOf(int32(i)) == group && groupOf(r.raw.Nodes[i].Parent) == experiment.GroupUser {
			return true
		}
	}
	return false
}
