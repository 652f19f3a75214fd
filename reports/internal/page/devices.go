package page

import (
	"fmt"
	"math"
	"time"

	"pat/reports/internal/machine"
)

var (
	kernelTone = tone{Class: "device", Name: "Kernels"}
	copyTone   = tone{Class: "io", Name: "Copies alone"}
)

// deviceActivity draws the devices on the time axis of the host's activity.
func (m *maker) deviceActivity(axis *chart, from, step time.Duration) {
	devices := m.Run.Machine.Devices()
	if len(devices) == 0 {
		return
	}
	columns, width := len(axis.Columns), (len(devices)+mostBins-1)/mostBins
	whole := &chart{Kind: "stack", Rows: []string{""}, Columns: axis.Columns, Ticks: axis.Ticks}
	each := &chart{Kind: "heat", Columns: axis.Columns, Ticks: axis.Ticks, Across: ", ",
		Layers: []layer{{tone: kernelTone, Unit: "%"}, {tone: copyTone, Unit: "%"}}}
	mean := func(devices []*machine.Device) (percents [2][]float64) {
		percents = [2][]float64{make([]float64, columns), make([]float64, columns)}
		for _, d := range devices {
			kernels, copies := d.Timeline(m.Run.Run.Start.Add(from), step, columns)
			for i := range columns {
				percents[0][i] += 100 * kernels[i] / float64(len(devices))
				percents[1][i] += 100 * copies[i] / float64(len(devices))
			}
		}
		for i := range columns {
			percents[0][i], percents[1][i] = math.Round(percents[0][i]), math.Round(percents[1][i])
		}
		return percents
	}
	for i, percents := range mean(devices) {
		whole.Layers = append(whole.Layers, layer{each.Layers[i].tone, "%", [][]float64{percents}})
	}
	for first := 0; first < len(devices); first += width {
		some := devices[first:min(first+width, len(devices))]
		name := some[0].Label()
		if len(some) > 1 {
			name += fmt.Sprintf(" and %d more", len(some)-1)
		}
		each.Rows = append(each.Rows, name)
		for i, percents := range mean(some) {
			each.Layers[i].Values = append(each.Layers[i].Values, percents)
		}
	}
	v := m.view("time")
	v.add(block{ID: "device-activity", Title: "Devices over time", Chart: whole,
		Notes: []string{"Height is the share of the time in which the mean device had work. What is missing from 100% was idle."}})
	if len(devices) > 1 {
		v.add(block{ID: "activity-by-device", Title: "Activity by device", Chart: each})
	}
}

func (m *maker) deviceFlames() error {
	if !m.Run.UsesDevices() {
		return nil
	}
	for _, f := range []struct{ id, columns, title, note string }{
		{"launches", "At,At%@0.01", "Flame graph of the time on devices", "Each path ends in the kernel or the copy that it launched."},
		{"device-idle", "Ad,Ad%@0.01", "Flame graph of the devices' idle time", "These are the paths that the host ran meanwhile."},
	} {
		frames, err := m.frames(f.columns, "ct", 1000)
		if err != nil {
			return err
		}
		if frames != nil {
			m.view("devices").add(block{ID: f.id, Title: f.title, Flame: frames, Unit: "milliseconds", Notes: []string{f.note}})
		}
	}
	return nil
}
