package table

// The columns, levels and reports of devices.

import (
	"fmt"
	"strings"

	"pat/internal/experiment"
)

// The reports that others ask for by name.
const (
	Accelerator = "accelerator"
	Devices     = "acc_devices"
	DeviceIdle  = "acc_idle"
	DeviceSyncs = "acc_syncs"
)

// BriefAccelerator holds the settings that keep that report to a few lines.
const BriefAccelerator = "ke=[max5],ks=HIDE,lp=[max2],max_depth=1"

const (
	operationColumns = "At%@0.95,At,imb_At%,Ah,Aw,Ai,Ao,An"
	operationNote    = "Acc Time is the device's, Host Time is spent in launching, and Host Wait in waiting for it in any call."
	needsDevice      = "It takes a run that launches kernels through OpenCL, OpenMP, OpenACC or Kokkos, or through CUDA with -g cuda."
)

var devicePresets = []*Preset{
	{names: Accelerator + " acc_time", title: "Time and Bytes Transferred for Accelerator Regions", columns: operationColumns,
		levels: "ke,ks,lp,pe=HIDE", settings: withSource, note: operationNote, also: Devices + " " + DeviceIdle + " " + DeviceSyncs},
	{names: "acc_fu acc_time_fu", title: "Accelerator Table by Function", columns: operationColumns, levels: "uf,ke,pe=HIDE",
		note: operationNote},
	{names: "acc_calltree acc_show_by_ct", title: "Calltree View of Accelerator Regions", columns: operationColumns,
		levels: "ct,pe=HIDE", note: operationNote},
	{names: "acc_balance", title: "Accelerator Time across PEs and Their Devices", columns: "At%@0.95,At,Aw,An",
		levels: "ke,pe=[mmm],dv", note: balanceNote},
	{names: Devices, title: "Busy and Idle Time by Device", columns: "At", levels: "dv=[max4,median,min4],pe", view: true},
	{names: DeviceIdle, title: "Device Idle Time by Host Function and Call Site", columns: "Ad%@0.95,Ad", levels: "uf,cs,pe=HIDE",
		note: "What the host did while none of its devices had work. The whole is measured, and divided by samples and waits."},
	{names: DeviceSyncs, title: "Waits for Devices by Function and Call Site", columns: "As@,AS,Ag", levels: "uf,cs,pe=HIDE",
		note: "A wait is needless when nothing was copied to the host before it, and a launch or another wait came next."},
}

var deviceItems = []*item{
	{names: "At device", heading: "Acc Time", about: "time of kernels and copies on their devices", of: ofMetric(experiment.DeviceTime),
		needs: needsDevice},
	{names: "An device_calls", heading: "Calls", about: "kernels and copies", of: ofMetric(experiment.DeviceCalls), needs: needsDevice},
	{names: "Ah device_launch", heading: "Host Time", about: "the host's time in launching them",
		of: ofMetric(experiment.LaunchTime), needs: needsDevice, absent: dropped},
	{names: "Aw device_wait", heading: "Host Wait", about: "its time in waiting for them", of: ofMetric(experiment.DeviceWait),
		needs: needsDevice, absent: dropped},
	{names: "Ai", heading: "Acc Copy In (MiBytes)", about: "data copied to devices", scale: inMiBytes,
		of: ofMetric(experiment.BytesToDevice), needs: needsDevice, sparse: true, absent: dropped},
	{names: "Ao", heading: "Acc Copy Out (MiBytes)", about: "data copied from them", scale: inMiBytes,
		of: ofMetric(experiment.BytesFromDevice), needs: needsDevice, sparse: true, absent: dropped},
	{names: "bytes_to_device", heading: "bytes_to_device", about: "Ai in bytes", of: ofMetric(experiment.BytesToDevice), needs: needsDevice},
	{names: "bytes_from_device", heading: "bytes_from_device", about: "Ao in bytes", of: ofMetric(experiment.BytesFromDevice), needs: needsDevice},
	{names: "Ad device_idle", heading: "Acc Idle Time", about: "time in which none of a process's devices had work",
		of: ofMetric(experiment.DeviceIdle), needs: "No device was idle."},
	{names: "As syncs", heading: "Waits", about: "calls that only wait for a device", of: ofMetric(experiment.Syncs),
		needs: "The program made no call that only waits for a device."},
	{names: "AS needless_syncs", heading: "Needless Waits", about: "those that the order of a queue would have made up for",
		of: ofMetric(experiment.NeedlessSyncs), needs: needsDevice},
	{names: "Ag sync_gap", heading: "Idle After Them", about: "the time from those to the device's next work",
		of: ofMetric(experiment.SyncGap), needs: needsDevice},
}

var deviceDivisions = []*division{
	{names: "ke kernel", heading: "Kernel or Copy", about: "the kernel or the copy that a device ran", steps: one(operationStep),
		subject: true},
	{names: "ks shape", heading: "Shape", about: "a kernel's grid, or the host memory of a copy", steps: one(shapeStep)},
	{names: "dv device", heading: "Device", about: "device, numbered within its process", steps: one(deviceStep)},
	{names: "lp launch_path", heading: "Launched By", about: "callers, from the user's own code outwards", steps: launchSteps,
		chain: true},
}

func operationStep(c *code, id experiment.ContextID) step {
	if frame := c.owners.Frame(id); frame.Kind.IsOperation() {
		return step{label: c.Name(frame), group: experiment.GroupDevice}
	}
	return blank("(host)")
}

func shapeStep(c *code, id experiment.ContextID) step {
	context := c.Contexts[id]
	if context.Kind != experiment.KindShape {
		return blank("(no shape)")
	}
	s := step{label: c.Name(context)}
	if strings.Contains(s.label, " / ") {
		s.remark = "grid / block"
	} else if strings.ContainsAny(s.label, "123456789") {
		s.remark = "grid"
	}
	return s
}

func deviceStep(c *code, id experiment.ContextID) step {
	if number := c.DeviceOf(id); number != none {
		return step{label: fmt.Sprintf("device.%d", number), order: number}
	}
	return blank("(host)")
}

func launchSteps(c *code, id experiment.ContextID, show frameParts) []step {
	steps, _ := c.stack(c.UsersPart(&c.owners, id), show)
	return show.end(steps, "(no caller)")
}
