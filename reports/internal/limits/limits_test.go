package limits

import (
	"strings"
	"testing"

	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/reports/internal/fixture"
	"pat/reports/internal/machine"
)

// judged returns the rows by the name of their function.
func judged(t *testing.T, e *experiment.Experiment) map[string]Loop {
	testkit.Must(0, e.Check())
	rows := map[string]Loop{}
	for _, l := range testkit.Must(Of(t.Context(), e, machine.New(e))) {
		name, _, _ := strings.Cut(e.Loops[l.Index].Name, ".")
		rows[name] = l
		t.Logf("%s: %s; %s; %.2f s, at the ceiling %.2f; %+v", name, l.Limit, l.Why, l.Seconds, l.Ceiling, l.Costs)
	}
	return rows
}

func TestEachLimit(t *testing.T) {
	rows := judged(t, fixture.Limited())
	for name, want := range map[string]Limit{"triad": Bandwidth, "chase": Latency, "columns": Stride, "polynomial": Scalar,
		"normalise": Divide, "dot": Dependency, "filter": Branches, "decay": Calls, "block": Peak, "parse": Unknown} {
		if l := rows[name]; l.Limit != want || l.Ceiling <= 0 || l.Ceiling > l.Seconds || l.Why == "" {
			t.Errorf("%s is %+v, not %s", name, l, want)
		}
	}
}
