// Package lite instruments programs as a build links them, with no change to the build.
package lite

import (
	"fmt"
	"strings"

	"pat/internal/text"
)

// Mode is what a lite build measures.
type Mode string

// The modes, as CRAYPAT_LITE holds them.
const (
	Samples Mode = "lite-samples"
	Events  Mode = "lite-events"
	Loops   Mode = "lite-loops"
)

// ModeVariable turns lite mode on.
const ModeVariable = "CRAYPAT_LITE"

// ParseMode reads a mode, with or without its "lite-", or under its older name.
func ParseMode(word string) (Mode, error) {
	switch strings.TrimPrefix(strings.ToLower(strings.TrimSpace(word)), "lite-") {
	case "samples", "sample_profile":
		return Samples, nil
	case "events", "event_profile":
		return Events, nil
	case "loops", "loop_profile":
		return Loops, nil
	}
	modes := []string{string(Samples), string(Events), string(Loops)}
	return "", fmt.Errorf("%q is not a lite mode (%s)%s", word, strings.Join(modes, ", "), text.DidYouMean(word, modes))
}
