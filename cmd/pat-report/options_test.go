package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pat/cmd/internal/commands"
	"pat/internal/testkit"
	"pat/reports"
)

// readFiles saves some files as 0, 1 and so on, and takes the first as pat-report -O does.
func readFiles(t *testing.T, contents ...string) error {
	for i, content := range contents {
		if err := os.WriteFile(fmt.Sprint(i), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var j job
	tables, err := j.tables(&commands.ReportOptions{Reports: []string{"0"}}, "", 0)
	if err == nil {
		_, err = reports.New(reports.Options{Tables: tables})
	}
	return err
}

func TestOptionFilesCannotMultiplyWithoutEnd(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.CapMemory(t, 256<<20)
	var files []string
	for i := range maxNesting - 1 {
		files = append(files, "-O "+strings.Repeat(fmt.Sprint(i+1, ","), 10))
	}
	if err := readFiles(t, append(files, "-O profile")...); err == nil || !strings.Contains(err.Error(), "more than 256 reports") {
		t.Errorf("got %v", err)
	}
}

func FuzzOptionFile(f *testing.F) {
	f.Add("\ufeff# mine\r\n-O 1,profile\r\n\t-C 'a title' -f csv\r\n", "-d ti%@0.95,tr -b fu,pe=HIDE -s aggr_pe=max")
	f.Add("-O 1", "-O 0 -s 'filter_input=pe<2")
	folder := f.TempDir()
	testkit.CapMemory(f, 256<<20)
	f.Fuzz(func(t *testing.T, first, second string) {
		t.Chdir(folder)
		_ = readFiles(t, first, second) // it may fail, but must return
	})
}
