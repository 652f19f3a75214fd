package driver

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pat/internal/paths"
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

func (s *Source) keepPlan(ctx context.Context, settings apa.Settings, isNew bool, options OpenOptions) {
	if s.Info().Traced {
		return
	}
	path, isAsked := filepath.Join(s.Directory, expdir.Plan), len(options.PlanKeys) > 0
	switch {
	case !paths.Exists(path) || isAsked && isUnedited(path):
		s.keep(expdir.Plan, isNew || isAsked, options, func(w io.Writer) error {
			var plan bytes.Buffer
			if err := s.WritePlan(ctx, &plan, settings); err != nil {
				return err
			}
			_, err := w.Write(sealed(plan.Bytes()))
			return err
		})
	case isAsked:
		options.Warn(fmt.Sprintf("%s has been edited, so the apa_ keys leave it as it is; remove it to get a new one", path))
	}
	if paths.Exists(path) {
		s.Plan = path
	}
}
