package write

import (
	"encoding/json"
	"io"

	"pat/internal/version"
	"pat/reports/internal/document"
)

// Schema is the version of the JSON form. It changes only when a field is removed or changes its meaning.
const Schema = 1

// JSON writes a document as one object on one line.
func JSON(w io.Writer, d *document.Document) error {
	whole := *d
	whole.Warnings = append([]document.Message{}, d.Warnings...)
	whole.Findings = append([]document.Finding{}, d.Findings...)
	whole.Tables = append([]*document.Table{}, d.Tables...)
	whole.Next = append([]document.Step{}, d.Next...)
	return json.NewEncoder(w).Encode(struct {
		Schema  int    `json:"schema"`
		Version string `json:"pat_version"`
		document.Document
	}{Schema, version.Number, whole})
}

// quoted is the JSON form of strings and counts, which always have one.
func quoted[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
