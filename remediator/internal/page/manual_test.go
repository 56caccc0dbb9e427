package page

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

func get(site http.Handler, path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	site.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply
}

// linksOf returns where a page's links lead on its own host.
func linksOf(t *testing.T, site http.Handler, path string) []*url.URL {
	var links []*url.URL
	base, _ := url.Parse(path)
	for _, match := range regexp.MustCompile(`<(?:a|img) [^>]*(?:href|src)="([^"]*)"`).FindAllStringSubmatch(get(site, path).Body.String(), -1) {
		link, err := base.Parse(html.UnescapeString(match[1]))
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if link.Host == "" {
			links = append(links, link)
		}
	}
	return links
}

func mustOpen(t *testing.T, site http.Handler, from string, link *url.URL) {
	t.Helper()
	reply := get(site, link.RequestURI())
	if reply.Code != http.StatusOK && reply.Code != http.StatusFound {
		t.Errorf("%s links to %s, which answers %d", from, link, reply.Code)
	}
	if link.Fragment != "" && !strings.Contains(reply.Body.String(), ` id="`+link.Fragment+`"`) {
		t.Errorf("%s links to %s, which has no such anchor", from, link)
	}
}

func TestEveryLinkOfTheManualOpens(t *testing.T) {
	site := newWorld().site()
	anchors := 0
	for _, document := range linksOf(t, site, "/docs/") {
		for _, link := range linksOf(t, site, document.Path) {
			mustOpen(t, site, document.Path, link)
			if link.Fragment != "" {
				anchors++
			}
		}
	}
	if anchors < 100 {
		t.Errorf("only %d links to a heading were found", anchors)
	}
}

func TestEveryAlertHasItsAnchor(t *testing.T) {
	rules, err := os.ReadFile("../../../alerts/rules.yml")
	alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllSubmatch(rules, -1)
	if len(alerts) == 0 {
		t.Fatal("no alerts were found: ", err)
	}
	for _, alert := range alerts {
		mustOpen(t, newWorld().site(), "rules.yml", &url.URL{Path: "/docs/runbooks.md", Fragment: strings.ToLower(string(alert[1]))})
	}
}

func TestEveryCauseAndRefusalHasItsAnchor(t *testing.T) {
	site := newWorld().site()
	for _, cause := range health.Causes() {
		mustOpen(t, site, "an incident", &url.URL{Path: "/docs/runbooks.md", Fragment: string(cause)})
	}
	for _, refusal := range policy.Refusals() {
		mustOpen(t, site, "an incident", &url.URL{Path: "/docs/safety.md", Fragment: string(refusal)})
	}
}

func TestOnlyTheManualIsServed(t *testing.T) {
	for _, path := range []string{"/docs/runbooks", "/docs/embed.go", "/docs/..%2Fgo.mod"} {
		reply := get(newWorld().site(), path)
		if reply.Code != http.StatusNotFound || !strings.Contains(reply.Body.String(), `href="runbooks.md"`) {
			t.Errorf("%s: want 404 and the contents, have %d", path, reply.Code)
		}
	}
}
