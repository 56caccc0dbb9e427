package deploy_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestBothRoutesToTheRemediatorAgree(t *testing.T) {
	route := regexp.MustCompile(`(?s)receiver: remediator.*?(Pinot[\w|]+).*?(?i:group_?by): (\[.*?\]).*?ait: (\w+).*?nterval: (\w+).*?nterval: (\w+)`)
	plain, operator := route.FindStringSubmatch(read(t, "../alerts/alertmanager.yml")), route.FindStringSubmatch(read(t, "kubernetes/monitoring.yml"))
	if diff := cmp.Diff(plain[1:], operator[1:]); diff != "" {
		t.Error(diff)
	}
}

func TestExampleConfigsHoldTheDefaults(t *testing.T) {
	for _, file := range []string{"guard.yml", "kubernetes/guard.yml"} {
		got, err := config.Load(file)
		want := config.Default()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.Remediation, got.Remediation, cmpopts.IgnoreUnexported(config.Remediation{})) + cmp.Diff(want.Diagnosis, got.Diagnosis) + cmp.Diff(want.Kafka, got.Kafka); diff != "" {
			t.Error(file, diff)
		}
	}
}
