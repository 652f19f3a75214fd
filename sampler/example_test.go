package sampler_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"pat/sampler"
)

func ExampleConvert() {
	const directory = "../cmd/internal/driver/testdata/version1/traced" // as a run of two ranks left it
	var index bytes.Buffer
	var converted int
	options := sampler.ConvertOptions{Progress: func(_ string, done, _ int) { converted = done }}
	if err := sampler.Convert(context.Background(), &index, directory, options); err != nil {
		log.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(index.Bytes()), int64(index.Len()))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(converted, "raw files; the index starts with", archive.File[0].Name)
	// Output: 2 raw files; the index starts with values/0
}

// This converts in two shares, as the tasks of srun pat-report -f ap2 do, and gets what one task would.
func ExampleConvert_shares() {
	const directory = "../cmd/internal/driver/testdata/version1/traced"
	ctx := context.Background()
	files, err := sampler.List(directory)
	if err != nil {
		log.Fatal(err)
	}
	share, err := os.CreateTemp("", "share")
	if err != nil {
		log.Fatal(err)
	}
	defer os.Remove(share.Name())
	defer share.Close()
	var together, alone bytes.Buffer
	err = errors.Join(
		sampler.Convert(ctx, share, directory, sampler.ConvertOptions{Files: files, Shares: 2, Share: 1}),
		sampler.Convert(ctx, &together, directory, sampler.ConvertOptions{Files: files, Shares: 2,
			Converted: func(number int) *os.File {
				fmt.Println("task 0 takes share", number)
				return share
			}}),
		sampler.Convert(ctx, &alone, directory, sampler.ConvertOptions{}))
	fmt.Println(bytes.Equal(together.Bytes(), alone.Bytes()), err)
	// Output:
	// task 0 takes share 1
	// true <nil>
}
