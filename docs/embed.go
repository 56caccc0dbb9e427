// Package docs holds the manual, so that the remediator can serve it wherever it runs.
package docs

import "embed"

// Pages has the manual's Markdown files.
//
//go:embed *.md
var Pages embed.FS
