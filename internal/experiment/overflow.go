package experiment

// Overflow is an event that was sampled, beside CPU time, each time that a thread had had so many.
type Overflow struct {
	Event  string `json:"Event"`
	Period int64  `json:"Period"`
}

// SampledEvents lie on the stacks of those samples. Each has the events since its thread's last.
var SampledEvents = NewMetric(86, MetricInfo{Name: "sampled_events", About: "The events that samples on a counter's overflow stand for", Unit: Count})
