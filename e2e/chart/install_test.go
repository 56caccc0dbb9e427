//go:build e2e

package chart

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	remediatorSet     = "statefulset/pinot-guard-remediator"
	remediatorAccount = "pinot-guard-remediator"
	exporterAccount   = "pinot-guard-exporter"
	optionalKinds     = "roles,rolebindings,ingresses,networkpolicies"

	mayListPods  = "pods [] [] [list]"
	mayEvictPods = "pods/eviction [] [] [create]"
)

const everything = `
pinot: {release: analytics, namespace: %s}
exporter: {shards: 3}
remediator: {autoRemediate: true, dryRun: false}
restarts: {enabled: true}
ingress: {enabled: true, host: guard.example.com, className: nginx, tlsSecret: guard-tls}
networkPolicy:
  enabled: true
  pageFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
pods:
  labels: {team: data}
  tolerations: [{key: dedicated, operator: Exists}]
`

func TestChartInstallsAndUpgrades(t *testing.T) {
	n := newNamespace(t).restricted()
	pinot := newNamespace(t)

	notes := n.helm("install", "")
	wantText(t, notes, "changes nothing in Pinot", "port-forward service/pinot-guard-remediator 9781", "!Restarts are on", "There is no NetworkPolicy")
	wantText(t, n.names("servicemonitors,prometheusrules,alertmanagerconfigs"), "servicemonitor.", "prometheusrule.", "alertmanagerconfig.")
	wantText(t, n.args(remediatorSet), "=http://pinot-controller."+n.name+".svc:9000", "--no-auto-remediate", "--dry-run")
	n.wantNone(optionalKinds)
	n.wantRights(n, remediatorAccount)
	n.wantServedPods(map[string]string{"deployment/pinot-guard-exporter-0": "exporter", remediatorSet: "remediator"})

	notes = n.helm("upgrade", fmt.Sprintf(everything, pinot.name))
	wantText(t, notes, "LIVE", "https://guard.example.com", "app=pinot,release=analytics,component=server", "!There is no NetworkPolicy")
	wantText(t, n.args(remediatorSet), "=http://analytics-pinot-controller."+pinot.name+".svc:9000", "--web.external-url=https://guard.example.com")
	wantText(t, n.args("deployment/pinot-guard-exporter-2"), "--shard=2 --total-shards=3")
	pinot.wantRights(n, remediatorAccount, mayListPods, mayEvictPods)
	pinot.wantRights(n, exporterAccount)
	n.wantRights(n, remediatorAccount)
	n.wantServedPods(map[string]string{"deployment/pinot-guard-exporter-2": "exporter", remediatorSet: "remediator"})
	n.wantIngressToTheRemediator()
	n.wantPolicyOn(remediatorSet, "deployment/pinot-guard-exporter-2")

	n.helm("upgrade", "", "--reset-values")
	n.wantNone(optionalKinds)
	pinot.wantNone(optionalKinds)
	pinot.wantRights(n, remediatorAccount)
	wantText(t, n.names("deployments"), "exporter-0", "!exporter-1", "!exporter-2")
}

func (n namespace) wantNone(kinds string) {
	n.t.Helper()
	if names := n.names(kinds); names != "" {
		n.t.Errorf("want no %s in %s, have\n%s", kinds, n.name, names)
	}
}

func (n namespace) template(workload string) corev1.PodTemplateSpec {
	var object appsv1.Deployment // a StatefulSet has its template in the same place
	n.get(workload, &object)
	return object.Spec.Template
}

func (n namespace) args(workload string) string {
	return strings.Join(n.template(workload).Spec.Containers[0].Args, " ")
}

// wantServedPods takes each workload's program. Its pod must be admitted, have a limit, and be behind that program's Service alone.
func (n namespace) wantServedPods(programs map[string]string) {
	for workload, program := range programs {
		p := n.createPod(workload)
		spec := p.container(program)
		if spec.Resources.Limits.Memory().IsZero() {
			n.t.Errorf("%s has no memory limit", workload)
		}
		var services corev1.ServiceList
		n.get("services", &services)
		var ports []int32
		for _, service := range services.Items {
			if labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(p.Labels)) {
				ports = append(ports, service.Spec.Ports[0].TargetPort.IntVal)
			}
		}
		if diff := cmp.Diff([]int32{spec.Ports[0].ContainerPort}, ports); diff != "" {
			n.t.Errorf("the ports of the Services that lead to %s:\n%s", workload, diff)
		}
	}
}

func (n namespace) wantIngressToTheRemediator() {
	var ingress networkingv1.Ingress
	n.get("ingress/pinot-guard-remediator", &ingress)
	backend := ingress.Spec.Rules[0].HTTP.Paths[0].Backend.Service
	var service corev1.Service
	n.get("service/"+backend.Name, &service)
	if port := service.Spec.Ports[0]; port.Name != backend.Port.Name || port.Port != 9781 {
		n.t.Errorf("the Ingress leads to %v, and that Service has %v", backend, port)
	}
}

func (n namespace) wantPolicyOn(workloads ...string) {
	var policy networkingv1.NetworkPolicy
	n.get("networkpolicy/pinot-guard", &policy)
	for _, workload := range workloads {
		if !labels.SelectorFromSet(policy.Spec.PodSelector.MatchLabels).Matches(labels.Set(n.template(workload).Labels)) {
			n.t.Errorf("the NetworkPolicy does not cover %s", workload)
		}
	}
	var allowed []string
	for _, rule := range policy.Spec.Ingress {
		for _, port := range rule.Ports {
			allowed = append(allowed, rule.From[0].NamespaceSelector.MatchLabels[corev1.LabelMetadataName]+":"+port.Port.String())
		}
	}
	if diff := cmp.Diff([]string{"monitoring:9780", "monitoring:9781", "ingress:9781"}, allowed); diff != "" {
		n.t.Error(diff)
	}
}

func TestChartCanConfineEvictionsToNamedPods(t *testing.T) {
	n := newNamespace(t)
	n.helm("install", "restarts: {enabled: true, pods: [pinot-server-0]}")
	n.wantRights(n, remediatorAccount, mayListPods, "pods/eviction [] [pinot-server-0] [create]")
}

func TestChartFitsTheOperatorsDefinitions(t *testing.T) {
	n := newNamespace(t)
	manifests := n.helm("template", fmt.Sprintf(everything, n.name))
	for field, misspelt := range map[string]string{"groupWait:": "groupWaits:", "targetLabel:": "target:", "keep_firing_for:": "keep_firing:"} {
		wantText(t, fmt.Sprint(n.validate(replace(t, manifests, field, misspelt))), strings.TrimSuffix(misspelt, ":"))
	}
	must(t, n.validate(manifests))
}

func (n namespace) validate(manifests string) error {
	_, err := api.Kubectl(n.t.Context(), "create", "--dry-run=server", "--validate=strict", "--filename="+writeTemp(n.t, manifests))
	return err
}

func TestChartTakesTheManualsExamples(t *testing.T) {
	manual := readFile(t, filepath.Join(stack.Root(), "docs", "kubernetes.md"))
	examples := regexp.MustCompile("(?s)```yaml\n# values.yaml\n(.*?)```").FindAllStringSubmatch(manual, -1)
	if len(examples) == 0 {
		t.Fatal("docs/kubernetes.md has no example of values")
	}
	n := newNamespace(t)
	for _, example := range examples {
		must(t, n.validate(n.helm("template", example[1])))
	}
}

func TestChartRefusesMistakes(t *testing.T) {
	n := newNamespace(t)
	for values, want := range map[string]string{
		`exporters: {shards: 2}`:                                                                                "exporters",
		`exporter: {existingSecret: pinot-guard}`:                                                               "the remediator's keys",
		`exporter: {fileSecrets: [pinot-guard]}`:                                                                "the remediator's keys",
		`exporter: {shards: 0}`:                                                                                 "shards",
		`remediator: {dryRun: "false"}`:                                                                         "dryRun",
		`remediator: {externalURL: guard.example.com}`:                                                          "externalURL",
		`config: {remediation: {cool_down: 1h}}`:                                                                "cool_down",
		`thresholds: {lag: 5}`:                                                                                  "lag",
		`overrides: [{threshold: lag_records, value: 5}]`:                                                       "table",
		`overrides: [{threshold: storm_tables, value: 5, table: orders}]`:                                       "table",
		`ingress: {enabled: true}`:                                                                              "needs ingress.host",
		`networkPolicy: {enabled: true, monitoringFrom: []}`:                                                    "monitoringFrom",
		`config: {remediation: {remedies: [restart-server]}}`:                                                   "set restarts.enabled to true",
		`config: {remediation: {restart: {kubernetes: {namespace: a}}}}`:                                        "is set by the chart",
		`{restarts: {enabled: true}, config: {remediation: {remedies: [reset]}}}`:                               "leave restart-server out",
		`{ingress: {enabled: true, host: a.example.com}, networkPolicy: {enabled: true}}`:                       "networkPolicy.pageFrom",
		`overrides: [{threshold: lag_records, value: 5, tier: a}, {threshold: lag_records, value: 6, tier: a}]`: "two entries",
	} {
		_, err := n.tryHelm("template", values)
		if err == nil {
			t.Errorf("the chart takes %s", values)
			continue
		}
		_, message, _ := strings.Cut(err.Error(), "\n") // the first line is the command
		wantText(t, message, want)
	}
}
