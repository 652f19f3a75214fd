// The stored_*_test.go files follow what Pat reads from disk all the way to a report: the files of earlier releases,
// damaged ones, and those that were made to do harm.

package driver_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"pat/cmd/internal/driver"
	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/testkit"
	"pat/reports"
	"pat/sampler/expdir"
	"pat/sampler/xf"
)

const version1 = "testdata/version1/"

func save(path string, content []byte) string {
	testkit.Must(0, os.MkdirAll(filepath.Dir(path), 0o777))
	testkit.Must(0, os.WriteFile(path, content, 0o666))
	return path
}

// saveRun makes an experiment directory of one rank.
func saveRun(t *testing.T, w *xf.Writer) string {
	directory := t.TempDir()
	save(filepath.Join(directory, expdir.Raw, "pe.0.xf"), w.Bytes())
	return directory
}

func open(t testing.TB, path string) (*experiment.Experiment, error) {
	source, err := driver.Open(context.Background(), path, driver.OpenOptions{})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = source.Close() })
	return *modelOf(source.Experiment), nil
}

// modelOf reaches what package reports hides, since these tests count and spoil values that no file could carry whole.
func modelOf(e *reports.Experiment) **experiment.Experiment {
	return (**experiment.Experiment)(reflect.ValueOf(e).Elem().FieldByName("data").Addr().UnsafePointer())
}

func pack(e *experiment.Experiment) []byte {
	var packed bytes.Buffer
	testkit.Must(0, ap2.Write(&packed, e))
	return packed.Bytes()
}

func report(e *experiment.Experiment, options reports.Options) (string, error) {
	var page bytes.Buffer
	run := &reports.Experiment{Path: e.Run.Program}
	*modelOf(run) = e
	err := testkit.Must(reports.New(options)).Write(context.Background(), &page, run)
	return page.String(), err
}

// views holds every format, and among them reports that between them use all of the model.
var views = func() (all []reports.Options) {
	for _, format := range reports.Formats() {
		all = append(all, reports.Options{Format: format})
	}
	for _, name := range []string{
		"calltree+src", "callers+src", "loop_times", "load_balance_function", "mpi_dest_bytes", "mpi_rank_order", "io", "heap",
		"hwpc", "omp_threads", "affinity", "phases", "source",
	} {
		all = append(all, reports.Options{Tables: []reports.Table{{Report: name}}})
	}
	return all
}()
