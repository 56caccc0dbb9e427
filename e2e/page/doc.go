// Package page tests the remediator's page in Chromium, at the widths of a phone and of a laptop.
// It uses the simulator, and starts no Pinot. make e2e runs it; go test -tags e2e ./e2e/page runs it alone.
package page
