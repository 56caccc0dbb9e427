package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAWayToRestartAllowsNoRestart(t *testing.T) {
	dir := t.TempDir()
	c := load(t, dir, "remediation:\n  restart:\n    kubernetes: {namespace: pinot, selector: app=pinot, kubeconfig_file: kubeconfig}")
	if c.Remediation.NamesRestart() {
		t.Error("restart-server is on, though the file does not name it")
	}
	restart := c.Remediation.Restart
	if restart.Budget != 3 || restart.Timeout.String() != "30m" {
		t.Errorf("the defaults are gone: %+v", restart)
	}
	if have := restart.Kubernetes.KubeconfigFile; have != filepath.Join(dir, "kubeconfig") {
		t.Errorf("the path is not relative to the config file: %s", have)
	}
}

func TestTheRestartWebhookMayBeInAFile(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "url", "\ufeffhttps://ops.example/restart?key=1\r\n")
	c := load(t, dir, "remediation:\n  tables: [{match: orders, remedies: [restart-server]}]\n  restart: {webhook: {url_file: url}}")
	address, err := c.Remediation.Restart.Webhook.Address()
	if err != nil || address != "https://ops.example/restart?key=1" {
		t.Errorf("have %q, %v", address, err)
	}
	if !c.Remediation.NamesRestart() {
		t.Error("a table's rule names restart-server")
	}
}

func TestMistakesInRestart(t *testing.T) {
	const pods = "kubernetes: {namespace: a, selector: b=c}"
	for text, want := range map[string]string{
		"remedies: [reset, restart-server]":                     "restart-server needs a way to restart a server",
		"tables: [{match: a, remedies: restart-server}]":        "restart-server needs a way to restart a server",
		"remedies: [restart]":                                   "restart-server",
		"restart: {kubernetes: {selector: a=b}}":                "needs namespace",
		"restart: {kubernetes: {namespace: a}}":                 "needs selector",
		"restart: {" + pods + ", webhook: {url: 'http://a/b'}}": "not both",
		"restart: {webhook: {}}":                                "needs one of url and url_file",
		"restart: {webhook: {url: ops.example/s3cret}}":         "does not start with http://",
		"restart: {timeout: 0s}":                                "timeout must be more than 0",
	} {
		_, err := Load(write(t, t.TempDir(), "guard.yml", "remediation:\n  "+text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: want %q, have %v", text, want, err)
		}
	}
}
