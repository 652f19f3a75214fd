package reports_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"pat/reports"
	"pat/reports/apa"
	"pat/sampler"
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

// This takes the raw files of a run to the digest of monitor mode, and writes no file.
func ExampleRead() {
	const directory = "../cmd/internal/driver/testdata/version1/traced"
	ctx := context.Background()
	var index bytes.Buffer
	if err := sampler.Convert(ctx, &index, directory, sampler.ConvertOptions{NamesOnly: true}); err != nil {
		log.Fatal(err)
	}
	experiment, err := reports.Read(bytes.NewReader(index.Bytes()), int64(index.Len()), directory)
	if err != nil {
		log.Fatal(err)
	}
	digest, err := experiment.Digest(ctx)
	if err != nil {
		log.Fatal(err)
	}
	call := digest.MPICalls[0]
	fmt.Println(experiment.Info().PEs, "ranks of", digest.Program, "each made", call.Calls, "calls of", call.Name)
	// Output: 2 ranks of ring+apa each made 200 calls of MPI_Sendrecv
}

// This chooses what to trace in the second phase, as pat-report -s apa_max_count=1 does.
func ExampleExperiment_WritePlan() {
	experiment, err := reports.Open("../cmd/internal/driver/testdata/version1/sampled.ap2")
	if err != nil {
		log.Fatal(err)
	}
	defer experiment.Close()
	settings := apa.DefaultSettings()
	settings.MaxCount = 1
	var plan strings.Builder
	if err := experiment.WritePlan(context.Background(), &plan, settings); err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(plan.String()) {
		if option := strings.TrimSpace(line); strings.HasPrefix(option, "-T") {
			fmt.Println(option)
		}
	}
	// Output: -T exchange
}
