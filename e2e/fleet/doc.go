// Package fleet benchmarks the two programs against a large simulated Pinot. It needs only Go and Linux.
// docs/scale.md has the method and the figures.
package fleet
