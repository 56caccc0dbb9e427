package stack

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// A Headline is the top of the remediator's first page.
type Headline struct {
	Green bool
	Text  string
}

var (
	headlineCard = regexp.MustCompile(`(?s)<section class="card verdict (\w+)">(.*?)</section>`)
	tag          = regexp.MustCompile(`<[^>]*>`)
)

// Headline loads the page in a new Chromium, which may resolve no name.
func (g *Guard) Headline(ctx context.Context) (Headline, error) {
	profile, err := os.MkdirTemp(g.dir, "chromium-")
	if err != nil {
		return Headline{}, err
	}
	defer os.RemoveAll(profile)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	chromium := exec.CommandContext(ctx, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE "+loopback,
		"--user-data-dir="+profile, "--dump-dom", "http://anyone:"+ReadKey+"@"+host(g.RemediatorURL)+"/")
	var log strings.Builder
	chromium.Stderr = &log
	chromium.WaitDelay = time.Second
	page, err := chromium.Output()
	card := headlineCard.FindSubmatch(page)
	if card == nil {
		return Headline{}, fmt.Errorf("chromium shows no headline (%v): %.2000s\n%.2000s", err, page, &log) //nolint:errorlint // it may be nil
	}
	text := html.UnescapeString(string(tag.ReplaceAll(card[2], []byte(" "))))
	return Headline{Green: string(card[1]) == "good", Text: strings.Join(strings.Fields(text), " ")}, nil
}
