package advice

import (
	"path"
	"strings"

	"pat/internal/text"
	"pat/reports/internal/document"
)

func count(number float64) string  { return text.Number(number, 0) }
func percent(share float64) string { return count(100*share) + "%" }

var duration = document.Duration

func size(bytes float64) string {
	for _, unit := range []string{"bytes", "KiB", "MiB", "GiB"} {
		if bytes < 9999.5 {
			return count(bytes) + " " + unit
		}
		bytes /= 1024
	}
	return count(bytes) + " TiB"
}

// ofRun gives some seconds as a share of the run.
func (r *run) ofRun(seconds float64) string { return percent(min(r.share(seconds), 1)) }

// each follows a count that is a mean over several PEs.
func (r *run) each() string {
	if len(r.pes) > 1 {
		return " a PE"
	}
	return ""
}

func (r *run) report(options string) string {
	return "pat-report " + options + " " + text.Quote(r.path)
}

func (r *run) name(function int32) string { return r.Functions[function].Name }

func (r *run) moduleName(module int) string { return path.Base(r.Modules[module].Path) }

// enumerate gives "a, b and c", or "a, b, c and 4 more".
func enumerate[T any](list []T, word func(T) string) string {
	const most = mostNamed
	var words []string
	for _, member := range list[:min(len(list), most)] {
		words = append(words, word(member))
	}
	if len(list) > most {
		words = append(words, count(float64(len(list)-most))+" more")
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

func numbers(pes []*pe) (list []int) {
	for _, p := range pes {
		list = append(list, p.number)
	}
	return list
}
