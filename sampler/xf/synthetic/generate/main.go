// Generate writes an experiment directory of made-up raw files, and prints how many samples they hold.
package main

import (
	"flag"
	"fmt"
	"log"

	"pat/sampler/xf/synthetic"
)

func main() {
	ranks := flag.Int("ranks", 1000, "ranks in the job")
	contexts := flag.Int("contexts", 500, "calling contexts in each rank")
	depth := flag.Int("depth", 0, "frames at the end of each stack that no other rank has")
	apart := flag.Bool("apart", false, "give each rank a file of its own")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: generate [-ranks N] [-contexts N] [-depth N] [-apart] PROGRAM DIRECTORY")
	}
	job, err := synthetic.NewJob(flag.Arg(0), *contexts)
	if err != nil {
		log.Fatal(err)
	}
	job.SharesFiles, job.Depth = !*apart, *depth
	samples, err := job.Write(flag.Arg(1), *ranks)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(samples)
}
