package driver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"pat/internal/paths"
	"pat/sampler/control"
	"pat/sampler/expdir"
)

// OpenJob finds the experiment directory that an operand stands for, and reads the state of its job.
func OpenJob(ctx context.Context, operand string) (directory string, job *control.Job, err error) {
	directory, found := experimentDirectory(operand)
	if !found || !paths.Exists(directory, expdir.Raw) {
		near := filepath.Dir(operand)
		if info, err := os.Stat(operand); err == nil && info.IsDir() {
			near = operand
		}
		return "", nil, fmt.Errorf("%s is not the directory of a running experiment, which holds %s%s",
			operand, expdir.Raw, experimentsIn(near))
	}
	job, err = control.Open(ctx, filepath.Join(directory, expdir.Raw))
	return directory, job, err
}

// RemoveResults deletes what reports of a cancelled run have left, and then its directory.
// It returns false when that stays, because it holds other files.
func RemoveResults(directory string) bool {
	if root, err := os.OpenRoot(directory); err == nil {
		for _, name := range append(slices.Clone(expdir.Results), filepath.Dir(expdir.Summary)) {
			_ = root.Remove(name) // whatever is left keeps the directory
		}
		_ = root.Close() // nothing was written
	}
	absolute, _ := filepath.Abs(directory) // it may be "."
	return os.Remove(absolute) == nil || !paths.Exists(absolute)
}
