package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheExporterLinksNothingOfKubernetes(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := strings.Fields(string(listed))
	if !slices.Contains(packages, "net/http") {
		t.Fatalf("go list did not list the exporter's packages: %s", listed)
	}
	for _, path := range packages {
		if strings.Contains(path, "k8s.io/") {
			t.Errorf("the exporter links %s", path)
		}
	}
}
