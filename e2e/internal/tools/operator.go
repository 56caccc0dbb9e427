package tools

import (
	"context"
	"crypto/sha256"
	_ "embed" // for the program's source
	"fmt"
	"os"
	"path/filepath"
)

var prometheusOperator = release{module: "github.com/prometheus-operator/prometheus-operator", version: "v0.94.2"}

//go:embed operator/main.go
var operatorSource []byte

// OperatorCRDs returns a folder with prometheus-operator's definitions of the kinds that we ship.
func OperatorCRDs(ctx context.Context) (string, error) {
	return cached("operator-crds@"+prometheusOperator.version, func(dir string) error {
		module, err := prometheusOperator.download(ctx, dir)
		if err != nil {
			return err
		}
		for _, kind := range []string{"alertmanagerconfigs", "prometheusrules", "servicemonitors"} {
			name := "monitoring.coreos.com_" + kind + ".yaml"
			definition, err := os.ReadFile(filepath.Join(module, "example", "prometheus-operator-crd", name))
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, name), definition, 0o644); err != nil {
				return err
			}
		}
		return nil
	})
}

// OperatorConfigBuilder returns the path of the program in operator/main.go.
func OperatorConfigBuilder(ctx context.Context) (string, error) {
	name := fmt.Sprintf("operator@%s-%.4x", prometheusOperator.version, sha256.Sum256(operatorSource))
	dir, err := cached(name, func(dir string) error {
		if err := os.WriteFile(filepath.Join(dir, "main.go"), operatorSource, 0o644); err != nil {
			return err
		}
		for _, command := range [][]string{
			{"go", "mod", "init", "operator"},
			{"go", "get", prometheusOperator.module + "@" + prometheusOperator.version},
			{"go", "build", "-mod=mod", "-ldflags=-s -w", "-o", "operator", "main.go"},
		} {
			if err := run(ctx, dir, []string{"GOWORK=off", "CGO_ENABLED=0"}, command...); err != nil {
				return err
			}
		}
		return nil
	})
	return filepath.Join(dir, "operator"), err
}
