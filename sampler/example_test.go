package sampler_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"log"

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
