package sampler

import "pat/internal/settings"

// Setting is a variable that controls a run.
type Setting struct {
	Name string // with its prefix, PAT_RT_
	Help string
}

// Settings lists the variables that the runtime acts on.
func Settings() (listed []Setting) {
	for _, s := range settings.All() {
		if s.Help != "" {
			listed = append(listed, Setting{s.Name, s.Help})
		}
	}
	return listed
}

// CheckSetting judges a setting as the runtime will: a malformed value is an error, and a name
// that it has no use for earns a warning.
func CheckSetting(name, value string) (warning string, err error) { return settings.Check(name, value) }
