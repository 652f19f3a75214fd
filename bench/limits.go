package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func init() {
	benchmarks["loop-limits"] = benchmark{[]string{"gcc", "clang", "gfortran"}, loopLimits}
}

// judgedLoop is a row of -O limits.
type judgedLoop struct {
	Label, Limit string
	Cells        []any
}

func loopLimits(b *bench) {
	b.run("pat-run", "--calibrate")
	for _, compiler := range []string{"gcc planted.c", "clang planted.c", "gfortran -cpp -fno-inline planted.f90"} {
		for _, flags := range []string{"-O2 -fno-tree-vectorize", "-O3", "-O3 -march=native"} {
			b.run(strings.Fields(compiler + " " + flags + " -g -fopenmp-simd -o planted -lm")...)
			_, rows, _ := b.judge("planted")
			right, seen := 0, map[string]bool{}
			for _, row := range rows { // a kernel's busiest loop comes first
				name, _, _ := strings.Cut(strings.TrimPrefix(row.Label, "kernels::"), ".")
				if !strings.Contains(name, "_") || seen[name] {
					continue
				}
				if seen[name] = true; fitsName(row.Limit, name) {
					right++
				} else {
					fmt.Printf("    %s is %s\n", row.Label, row.Limit)
				}
			}
			show(strings.Fields(compiler)[0]+" "+flags+": right", float64(right), fmt.Sprint("of ", len(seen)))
		}
	}
	b.run("gcc", "-O3", "-g", "triad.c", "-o", "triad")
	output, rows, keys := b.judge("triad")
	own, err := strconv.ParseFloat(regexp.MustCompile(`[\d.]+`).FindString(output), 64)
	check(err)
	found, _ := rows[0].Cells[slices.Index(keys, "gb_per_s")].(float64)
	show("a triad, by its own clock", own, "GB/s")
	showTarget("  Pat's difference from that", 100*max(found/own-1, 1-found/own), "%", 15)
}

// fitsName reads a name as planted.c says.
func fitsName(limit, name string) bool {
	words, limit := strings.Split(name, "_"), strings.TrimPrefix(limit, "memory-")
	if words[0] == "fixed" {
		return limit != words[1] && limit != "unknown"
	}
	return slices.Contains(words[:len(words)-1], limit)
}

// judge runs both phases. It returns what the traced program printed, the rows of -O limits and the keys of their cells.
func (b *bench) judge(program string) (output string, rows []judgedLoop, keys []string) {
	defer b.remove(program + "+*")
	b.run("pat-build", program)
	b.run("./" + program + "+pat")
	b.run("pat-report", b.only(program+"+pat+*"))
	b.run("pat-build", "-O", b.only(program+"+pat+*/build-options.apa"))
	output = b.run("./" + program + "+apa").output
	var report struct {
		Tables []struct {
			Columns []struct{ Key string }
			Total   struct{ Children []judgedLoop }
		}
	}
	check(json.Unmarshal([]byte(b.run("pat-report", "-f", "json", "-O", "limits", b.only(program+"+apa+*")).output), &report))
	for _, column := range report.Tables[0].Columns {
		keys = append(keys, column.Key)
	}
	return output, report.Tables[0].Total.Children, keys
}
