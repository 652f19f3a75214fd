// Package docs is the manual, for pat-help to show.
package docs

import "embed"

// Pages holds every page, under its file name.
//
//go:embed *.md
var Pages embed.FS
