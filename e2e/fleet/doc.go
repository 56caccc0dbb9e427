// Package fleet benchmarks the two programs against a large simulated Pinot. It needs only Go and Linux.
// docs/scale.md has the figures. CPU time and resident memory are the kernel's, and the simulator counts requests and bytes.
package fleet
