// Package version says which Pat this is.
package version

// Number is the release.
const Number = "0.1.0"

// Revision is the commit, which the Makefile sets when it links.
var Revision = "unknown"

// String is the line that -V prints and that a report starts with.
func String() string {
	return "Pat:  Version " + Number + " Revision " + Revision
}
