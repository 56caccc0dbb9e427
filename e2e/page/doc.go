// Package page tests the remediator's page in Chromium, at the widths of a phone and of a laptop.
// It uses the simulator, and starts no Pinot. make e2e runs it; go test -C e2e/page -tags e2e runs it alone.
//
// It is a module of its own, so that the product does not depend on chromedp. Its go.work gives it the product's packages.
// Change its go.mod with go get: go mod tidy does not read go.work.
package page
