package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pat/internal/experiment"
	"pat/reports/apa"
	"pat/sampler/expdir"
)

// A plan ends with a checksum of the rest, by which Pat knows one that nobody has edited.
const planSeal = "# pat-report may write this file anew until you edit it. Checksum "

func sealed(plan []byte) []byte {
	return fmt.Appendf(slices.Clip(plan), "%s%08x\n", planSeal, crc32.ChecksumIEEE(plan))
}

func isUnedited(path string) bool {
	const longerThanAny = 64 << 20
	file, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, longerThanAny))
	plan, _, _ := bytes.Cut(content, []byte(planSeal))
	return err == nil && bytes.Equal(content, sealed(plan))
}

func planSettings(keys map[string]string) (apa.Settings, error) {
	settings := apa.DefaultSettings()
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if err := settings.Set(key, keys[key]); err != nil {
			return settings, err
		}
	}
	return settings, nil
}

func (s *Source) removeUneditedPlan() {
	if path := filepath.Join(s.Directory, expdir.Plan); isUnedited(path) {
		_ = os.Remove(path) // what would stop this also stops the index, which is reported
	}
}

func (s *Source) writePlan(e *experiment.Experiment, settings apa.Settings, isNew bool, options OpenOptions) {
	if e.Run.Mode != experiment.Sampled {
		return
	}
	path, isAsked := filepath.Join(s.Directory, expdir.Plan), len(options.PlanKeys) > 0
	switch {
	case !exists(path) || isAsked && isUnedited(path):
		err := s.publish(e, path, func(w io.Writer) error {
			plan, err := apa.Choose(e, settings)
			var content bytes.Buffer
			if err == nil {
				err = plan.Write(&content)
			}
			if err == nil {
				_, err = w.Write(sealed(content.Bytes()))
			}
			return err
		})
		if err != nil && (isNew || isAsked) && !errors.Is(err, context.Canceled) {
			options.Warn(fmt.Sprintf("cannot write %s: %v", path, causeOf(err)))
		}
	case isAsked:
		options.Warn(fmt.Sprintf("%s has been edited, so the apa_ keys leave it as it is; remove it to get a new one", path))
	}
	if exists(path) {
		s.Plan = path
	}
}
