package reports

import (
	"strings"
	"testing"

	"pat/internal/experiment"
	"pat/reports/internal/fixture"
)

func TestReportsOfDevices(t *testing.T) {
	var all strings.Builder
	all.WriteString(report(t, fixture.Offloaded(), ""))
	for _, name := range []string{"accelerator", "acc_fu", "acc_calltree", "acc_balance"} {
		all.WriteString("\n######## -O " + name + "\n\n" + tablesOf(t, fixture.Offloaded(), "-O "+name))
	}
	checkFile(t, "testdata/devices.rpt", all.String())
}

func TestDevicesAreInEveryView(t *testing.T) {
	e := fixture.Offloaded()
	wantParts(t, report(t, e, "-f html"), `id="devices"`, `id="table-accelerator"`, `id="table-acc_devices"`, `id="device-activity"`,
		`id="activity-by-device"`, `id="launches"`, `id="device-idle"`)

	faster := fixture.Offloaded()
	for _, block := range faster.Blocks {
		for i, v := range block.(experiment.MemoryBlock)[0].Values {
			if v.Metric == experiment.DeviceTime && v.Amount == 4e9 {
				block.(experiment.MemoryBlock)[0].Values[i].Amount = 1e9
			}
		}
	}
	var changes strings.Builder
	if err := mustNew(t, "").Compare(t.Context(), &changes, named(e, "a"), named(faster, "b")); err != nil {
		t.Fatal(err)
	}
	wantParts(t, changes.String(), "-3.000000 |  -75.0% | 4.000000 | 1.000000 | 100.0 | 100.0 | relax")

	// Two devices are busy for 6 s of 12, and the shared one throughout.
	d, err := named(e, "a").Digest(t.Context())
	if err != nil || d.Devices != 3 || d.DeviceBusy < 66 || d.DeviceBusy > 67 || d.Shares.Device < 49 || d.Shares.Device > 51 {
		t.Fatalf("got %+v, %v", d, err)
	}
	wantParts(t, d.Text(false), "3 devices, busy for 67%", "4.000 s a rank, in 100 calls: relax")
}
