package rewrite_test

import (
	"context"
	"fmt"
	"log"

	"pat/rewrite"
)

// Trace one function and its loops. Package sampler says where the runtime is.
func Example() {
	program, err := rewrite.Open("app")
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()
	result, err := program.Instrument(context.Background(), rewrite.Request{
		Output:   "app+pat",
		Runtime:  []string{"/opt/pat/lib/pat/abi1/libpat.so"},
		Settings: []string{"PAT_RT_EXPERIMENT=trace"},
		Targets:  &rewrite.Targets{Loops: []rewrite.Word{{Text: "solve"}}},
	})
	if err != nil {
		log.Print(err)
		return
	}
	for _, refusal := range result.Refusals {
		fmt.Printf("%s is not traced: %s\n", refusal.Name, refusal.Reason)
	}
}
