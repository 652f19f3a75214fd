package table

// The table of devices. A device may serve several PEs, so its rows come from the facts about processes, and from no values.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
)

var deviceColumns = []document.Column{
	{Key: "busy%", Heading: "Busy%", Unit: document.Percent, Decimals: 1, About: "busy time as a share of the run"},
	{Key: "busy", Heading: "Busy Time", Unit: document.Seconds, Decimals: 6, About: "time in which a kernel or a copy ran"},
	{Key: "idle", Heading: "Idle Time", Unit: document.Seconds, Decimals: 6, About: "the rest of the run"},
	{Key: "imb_busy%", Heading: "Imb. Busy%", Unit: document.Percent, Decimals: 1, About: "imbalance of the rows below"},
}

// devicesTable takes the frame of the engine's table, which says why there is nothing to show if that is so.
func (p *plan) devicesTable(t *document.Table) *document.Table {
	devices := slices.DeleteFunc(p.machine.Devices(), func(d *machine.Device) bool {
		return !slices.ContainsFunc(d.PEs(), func(pe *machine.PE) bool { return p.reads[pe.Index] })
	})
	if t.Total == nil {
		return t
	}
	if t.Columns = deviceColumns; len(devices) == 0 {
		t.Total, t.Missing = nil, "The host's own threads ran the kernels."
		return t
	}
	var rows []*document.Row
	var busy, elapsed time.Duration
	for _, d := range devices {
		rows = append(rows, p.deviceRow(d))
		busy, elapsed = busy+d.BusyTime(), elapsed+d.Elapsed()
	}
	count := time.Duration(len(devices))
	t.Total = busyRow("Total", "to", busy/count, elapsed/count)
	t.Total.Cells[3], t.Total.Children = imbalanceOf(rows), p.choose("dv", rows)
	t.Notes = []string{"The idle time takes in the program's start and end."}
	if count > 1 {
		t.Notes = append(t.Notes, "Total is the mean over "+text.Counted(len(devices), "device")+".")
	}
	if len(t.Total.Children) < len(rows) {
		t.Notes = append(t.Notes, "Those with the most, the median and the least are shown; -s dv=ALL shows all.")
	}
	if slices.ContainsFunc(rows, func(r *document.Row) bool { return r.Estimated }) {
		t.Notes = append(t.Notes, "The processes on an (estimated) device are taken to have had turns.")
	}
	return t
}

func (p *plan) deviceRow(d *machine.Device) *document.Row {
	row := busyRow(d.Label(), "dv", d.BusyTime(), d.Elapsed())
	row.Remark, row.Estimated = d.Source+", "+d.Name, len(d.Uses) > 1
	var shares []*document.Row
	for _, pe := range d.PEs() {
		var busy time.Duration
		for _, use := range d.Uses {
			if use.PE == pe {
				busy += use.Busy
			}
		}
		shares = append(shares, busyRow(fmt.Sprintf("pe.%d", pe.Number), "pe", busy, pe.Elapsed()))
	}
	if row.Cells[3] = imbalanceOf(shares); len(shares) > 1 {
		row.Remark, row.Children = fmt.Sprintf("%d PEs, %s", len(shares), row.Remark), p.choose("pe", shares)
	} else if len(p.machine.PEs) > 1 {
		row.Remark = shares[0].Label + ", " + row.Remark
	}
	return row
}

func busyRow(label, level string, busy, elapsed time.Duration) *document.Row {
	elapsed = max(elapsed, busy, 1)
	return &document.Row{Label: label, Level: level,
		Cells: []any{100 * busy.Seconds() / elapsed.Seconds(), busy.Seconds(), (elapsed - busy).Seconds(), nil}}
}

func imbalanceOf(rows []*document.Row) any {
	var s stat
	for _, row := range rows {
		s.add(row.Number(1), false)
	}
	if s.count < 2 || s.max == 0 {
		return nil
	}
	return 100 * max(s.max-s.mean(), 0) / s.max * float64(s.count) / float64(s.count-1)
}

// choose puts the busiest rows first, and keeps those that the selector of their level picks.
func (p *plan) choose(key string, rows []*document.Row) []*document.Row {
	at := slices.IndexFunc(p.visible, func(l level) bool { return l.key() == key })
	if at < 0 {
		return nil
	}
	slices.SortStableFunc(rows, func(a, b *document.Row) int { return cmp.Compare(b.Number(1), a.Number(1)) })
	if s := p.visible[at].selector; s.picks() {
		return pick(s, rows)
	}
	return rows
}
