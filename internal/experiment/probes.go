package experiment

// The notes on the cost of tracing.
const (
	StoppedCounts NoteKind = "stopped-counts" // some code lost its probes, so its calls are Estimated: a lower bound
	CostlyProbes  NoteKind = "costly-probes"
)
