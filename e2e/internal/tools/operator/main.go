//go:build ignore

// This program prints the Alertmanager config that prometheus-operator makes of a user's own config and
// an AlertmanagerConfig, with the operator's own code. It is built in the cache, outside our go.mod.
//
//	operator ALERTMANAGER_VERSION CONFIG_FILE ALERTMANAGERCONFIG_FILE SECRET_FILE
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/blang/semver/v4"
	"github.com/prometheus-operator/prometheus-operator/pkg/alertmanager"
	validation "github.com/prometheus-operator/prometheus-operator/pkg/alertmanager/validation/v1alpha1"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1alpha1"
	"github.com/prometheus-operator/prometheus-operator/pkg/assets"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 4 {
		return errors.New("usage: operator ALERTMANAGER_VERSION CONFIG_FILE ALERTMANAGERCONFIG_FILE SECRET_FILE")
	}
	version, err := semver.ParseTolerant(args[0])
	if err != nil {
		return err
	}
	own, err := os.ReadFile(args[1])
	if err != nil {
		return err
	}
	var added v1alpha1.AlertmanagerConfig
	if err := decode(args[2], &added); err != nil {
		return err
	}
	if err := validation.ValidateAlertmanagerConfig(&added); err != nil {
		return err
	}
	var secret corev1.Secret
	if err := decode(args[3], &secret); err != nil {
		return err
	}

	secrets := fake.NewClientset(&secret).CoreV1()
	builder := alertmanager.NewConfigBuilder(slog.Default(), version, assets.NewStoreBuilder(secrets, secrets), &monitoringv1.Alertmanager{})
	if err := builder.InitializeFromRawConfiguration(own); err != nil {
		return err
	}
	if err := builder.AddAlertmanagerConfigs(context.Background(), map[string]*v1alpha1.AlertmanagerConfig{added.Name: &added}); err != nil {
		return err
	}
	merged, err := builder.MarshalJSON() // which writes YAML
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(merged)
	return err
}

func decode(file string, object any) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return yaml.UnmarshalStrict(text, object)
}
