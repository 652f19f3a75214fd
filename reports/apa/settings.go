// Package apa plans the second phase: it chooses the hot functions and loops of a sampled run, and writes them as
// a file of options for pat-build.
package apa

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"pat/internal/text"
)

// Settings control the choice.
type Settings struct {
	MaxCount      int     // of functions, and of loops
	MinPercent    float64 // of the samples, that a function or loop must have
	MaxCumulative float64 // percent of the samples, after which no more functions are taken
	MinSize       int     // bytes of code
}

// DefaultSettings returns the settings of a plan that nobody asked to change.
func DefaultSettings() Settings { return Settings{MaxCount: 200, MinPercent: 1, MaxCumulative: 90} }

// The keys of pat-report -s that change the settings.
const (
	keyMaxCount      = "apa_max_count"
	keyMinPercent    = "apa_min_pct"
	keyMaxCumulative = "apa_max_cum_pct"
	keyMinSize       = "apa_min_size"
)

// Set changes the setting that a key of pat-report -s names.
func (s *Settings) Set(key, value string) error {
	counts := map[string]*int{keyMaxCount: &s.MaxCount, keyMinSize: &s.MinSize}
	percentages := map[string]*float64{keyMinPercent: &s.MinPercent, keyMaxCumulative: &s.MaxCumulative}
	switch {
	case counts[key] != nil:
		number, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || number < 0 {
			return fmt.Errorf("%s is %q; give a whole number, 0 or more", key, value)
		}
		*counts[key] = number
	case percentages[key] != nil:
		number, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimSpace(value), "%"), 64)
		if err != nil || math.IsNaN(number) || number < 0 || number > 100 {
			return fmt.Errorf("%s is %q; give a percentage from 0 to 100", key, value)
		}
		*percentages[key] = number
	default:
		keys := []string{keyMaxCount, keyMinPercent, keyMaxCumulative, keyMinSize}
		return fmt.Errorf("there is no key %q%s", key, text.DidYouMean(key, keys))
	}
	return nil
}
