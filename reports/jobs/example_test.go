package jobs_test

import (
	"context"
	"log"
	"os"
	"time"

	"pat/reports/jobs"
)

// This counts each account's steps, as pat-jobs --by account does.
func Example() {
	query, err := jobs.NewQuery(jobs.Request{By: []string{"account"}}, time.Now())
	if err != nil {
		log.Fatal(err)
	}
	overview, err := query.Answer(context.Background(), "../../cmd/internal/driver/testdata/version1/log")
	if err != nil {
		log.Fatal(err)
	}
	if err := jobs.Formats["text"](overview, os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 job step from 2026-12-25 to 2026-12-25
	//
	// By account
	//   Account  Steps  Failed  Core-hours  Wasted  Wasted%  Mostly on  MPI%  I/O%  MiB/core  Max MiB/rank  Median cores  Max cores
	//   physics      1       0         0.0     0.0     93.8  MPI        67.2   0.3        20            21             2          2
}
