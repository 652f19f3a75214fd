package sampler

import (
	"fmt"
	"regexp"
	"strings"

	"pat/internal/text"
)

const settingPrefix = "PAT_RT_"

// Setting is a variable that controls a run.
type Setting struct {
	Name string // with its prefix, PAT_RT_
	Help string
}

// Settings lists the variables that the runtime acts on.
func Settings() []Setting {
	var settings []Setting
	for _, row := range readTable("job/settings.def") {
		if row.kind == "SETTING" {
			settings = append(settings, Setting{settingPrefix + row.fields[0], row.fields[3]})
		}
	}
	return settings
}

// CheckSetting judges a setting as the runtime will: a malformed value is an error, and a name
// that it has no use for earns a warning.
func CheckSetting(name, value string) (warning string, err error) {
	var names []string
	for _, row := range readTable("job/settings.def") {
		if known := settingPrefix + row.fields[0]; known != name {
			names = append(names, known)
			continue
		}
		switch row.kind {
		case "ALIAS":
			return CheckSetting(settingPrefix+row.fields[1], value)
		case "UNSUPPORTED":
			return name + " is not supported, and is ignored", nil
		case "SETTING", "INTERNAL":
			pattern, expected := row.fields[1], row.fields[2]
			matches := regexp.MustCompile(`(?is)^(` + pattern + `)?$`).MatchString
			if value := strings.TrimSpace(value); !matches(value) {
				if strings.Trim(value, "0123456789.") == "" && matches(value+"s") {
					return "", fmt.Errorf("%s=%s has no unit; for seconds, write %ss", name, value, value)
				}
				return "", fmt.Errorf("%s=%s is not valid; give %s", name, value, expected)
			}
		}
		return "", nil
	}
	return name + " is not a setting, and is ignored" + text.DidYouMean(name, names), nil
}
