package main

import (
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"pat/internal/text"
	"pat/sampler/control"
	"pat/sampler/xf"
)

// showStatus prints the ranks of this node. The first task adds those that have exited, wherever they ran.
func (v *visit) showStatus() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PE\tNode\tPID\tProcess\tRecording\tProgress\tData")
	for _, rank := range v.Ranks {
		fate, recording, progress := string(rank.Fate), "--", "--"
		switch {
		case rank.Fate == control.Running:
			recording, progress = recordingOf(rank), "active"
			if rank.Idle > 0 {
				progress = "idle for " + rounded(rank.Idle)
			}
		case rank.Fate == control.Exited && v.task == 0:
			fate += fmt.Sprint(" with ", rank.Status)
		case rank.Fate != control.Killed:
			continue
		}
		fmt.Fprintf(table, "%d\t%s\t%d\t%s\t%s\t%s\t%.2f MiB\n",
			rank.PE, text.Printable(rank.Host), rank.PID, fate, recording, progress, float64(rank.Bytes)/(1<<20))
	}
	return table.Flush()
}

func recordingOf(rank *control.Rank) string {
	switch {
	case rank.State >= xf.Stopped:
		return "stopped"
	case rank.StartsIn > 0:
		return "starts in " + rounded(rank.StartsIn)
	case rank.State == xf.Paused:
		return "paused"
	case rank.StopsIn > 0:
		return "on, stops in " + rounded(rank.StopsIn)
	}
	return "on"
}

func rounded(d time.Duration) string { return max(d, time.Second).Round(time.Second).String() }

func listPEs(pes []int) string {
	if len(pes) == 1 {
		return fmt.Sprint("PE ", pes[0])
	}
	return "PEs " + text.Ranges(pes)
}
