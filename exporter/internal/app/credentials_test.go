package app

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestATableWhoseBrokersGetNoLoginSaysWhy(t *testing.T) {
	t.Parallel()
	cluster := pinottest.New()
	cluster.AddTable(spec{Name: "orders"})
	pinot := controller(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		cluster.ServeHTTP(reply, r)
		w.WriteHeader(reply.Code)
		_, _ = io.WriteString(w, strings.ReplaceAll(reply.Body.String(), "kafka.test:9092", "127.0.0.1:1;127.0.0.1:2"))
	}))
	dir := t.TempDir()
	write(t, filepath.Join(dir, "password"), "S3CRET")
	file := write(t, filepath.Join(dir, "guard.yml"),
		`kafka: {enabled: true, clusters: [{match: '.*127\.0\.0\.1:2', sasl: {mechanism: PLAIN, username: a, password_file: password}}]}`)
	s := exporter.Serve(t, quickly, uncapped, pinot, "--config.file="+file)
	clitest.Await(t, s.Log.String, "table=orders", "match fits none of these addresses")
	out, _ := exporter.Run(t, "", "check", "--window=200ms", pinot, "--config.file="+file)
	if missing := clitest.Missing(out, "match fits none of these addresses", "!S3CRET"); missing != nil {
		t.Errorf("want %q in\n%s", missing, out)
	}
}

func TestAConfigErrorEchoesNoSecret(t *testing.T) {
	t.Parallel()
	pinot := controller(t, pinottest.New())
	for _, keys := range []string{"http_headers: {X-Key: S3CRET}", "proxy_url: 'http://a:S3CRET%zz@b'", "authorization: {credentials_file: S3CRET}"} {
		file := "--config.file=" + write(t, filepath.Join(t.TempDir(), "guard.yml"), "controller: {"+keys+"}")
		for _, command := range []string{"--config.check", "check"} {
			if out, status := exporter.Run(t, "", command, pinot, file); status == 0 || !strings.Contains(out, "controller") || strings.Contains(out, "S3CRET") {
				t.Errorf("%s with %s: %d, %s", command, keys, status, out)
			}
		}
	}
}
