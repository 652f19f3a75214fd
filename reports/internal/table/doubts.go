package table

import (
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

// doubt is a routine whose calls, or whose trips, are not exact.
type doubt struct {
	routine
	metric experiment.Metric
}

func (r *reading) findDoubts() {
	for _, metric := range []experiment.Metric{experiment.Calls, experiment.TripEntries} {
		for _, f := range r.facts[metric] {
			if c := r.code.Contexts[f.context]; f.estimated {
				r.doubts[doubt{routine{c.Kind, c.Ref}, metric}] = true
			}
		}
	}
}

// doubt says what is wrong with the counts that a row shows, or is empty.
func (r *row) doubt() string {
	shows := func(metrics ...experiment.Metric) bool {
		return slices.ContainsFunc(r.plan.quantities, func(q *quantity) bool {
			return q.fromValues() && slices.Contains(metrics, q.metric)
		})
	}
	if len(r.plan.doubts) == 0 || r.division == nil || !r.division.subject || r.division.key() == "gr" {
		return ""
	}
	switch showsTrips := shows(experiment.Trips, experiment.TripsMin, experiment.TripsMax); {
	case r.plan.doubts[doubt{r.routine, experiment.Calls}] && (showsTrips || shows(experiment.Calls)):
		return document.CountStopped
	case r.plan.doubts[doubt{r.routine, experiment.TripEntries}] && showsTrips:
		return document.TripsInDoubt
	}
	return ""
}
