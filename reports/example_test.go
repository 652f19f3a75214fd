package reports_test

import (
	"context"
	"log"
	"os"

	"pat/reports"
)

// This prints the two hottest functions of a run, as pat-report -d sa%,sa -b fu=[max2] -f csv does.
func Example() {
	experiment, err := reports.Open("testdata/sampled.ap2")
	if err != nil {
		log.Fatal(err)
	}
	defer experiment.Close()
	report, err := reports.New(reports.Options{Tables: []reports.Table{{Columns: "sa%,sa", Levels: "fu=[max2]"}}, Format: "csv"})
	if err != nil {
		log.Fatal(err)
	}
	if err := report.Write(context.Background(), os.Stdout, experiment); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Level,Samp%,Samp,Function,Remarks
	// 0,100.0,1147.5,Total,
	// 1,62.7,720.0,grid::relax<>,
	// 1,20.0,230.0,residual,
}
