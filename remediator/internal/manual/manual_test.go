package manual

import (
	"testing"
	"testing/fstest"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

func TestRender(t *testing.T) {
	for source, wants := range map[string][]string{
		"### PinotStalledCommit":                   {`<h3 id="pinotstalledcommit">`},
		"### all_replicas_offline":                 {`id="all_replicas_offline"`},
		"## What `heal --all` does, in Pinot 1.5?": {`id="what-heal---all-does-in-pinot-15"`},
		"## Größe & [Zeit](a.md)":                  {`id="größe--zeit"`},
		"# Limits\n## Limits\n## Limits":           {`<h1 id="limits">`, `id="limits-1"`, `id="limits-2"`},

		"[a](safety.md#stops) [b](#c)":        {`<a href="safety.md#stops">a</a>`, `<a href="#c">b</a>`},
		"[the rules](../alerts/rules.yml)":    {"the rules (alerts/rules.yml)", "!<a"},
		"[`rules.yml`](../alerts/rules.yml).": {"<p>alerts/rules.yml.</p>"},

		"| A | \"B\" |\n|---|---|\n| 1 |\n| 2 | 3 | 4 |":           {`<td data-label="A">1</td>`, `<td data-label="&quot;B&quot;">3</td>`},
		"| A |\n|---|\n| `on_hold` |\n| `storm` |\n| |\n\n# Storm": {`<tr id="on_hold">`, `<h1 id="storm">`, `!<tr id="storm">`},
		"`<file>` <script>x</script>":                              {"&lt;file&gt;", "!<script"},
	} {
		documents, err := Render(fstest.MapFS{"a.md": {Data: []byte(source)}})
		if err != nil {
			t.Fatal(err)
		}
		if missing := clitest.Missing(string(documents[0].HTML), wants...); missing != nil {
			t.Errorf("want %q in\n%s", missing, documents[0].HTML)
		}
	}
}
