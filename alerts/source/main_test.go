package main

import (
	"os"
	"testing"
)

func TestShippedRulesAreUpToDate(t *testing.T) {
	want, err := generate(os.DirFS("."))
	must(t, err)
	got, err := os.ReadFile("../rules.yml")
	must(t, err)
	if string(got) != string(want) {
		t.Error("alerts/rules.yml is out of date: edit alerts/source, and run make generate")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
