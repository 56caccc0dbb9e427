package manual

import (
	"os"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/docs"
)

func TestReleasedAddressesResolve(t *testing.T) {
	documents, err := Render(docs.Pages)
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string]string{}
	for _, document := range documents {
		pages[document.File] = string(document.HTML)
	}
	for _, address := range releasedAddresses(t) {
		file, anchor, hasAnchor := strings.Cut(address, "#")
		page, found := pages[file]
		switch {
		case !found:
			t.Errorf("%s: the page is gone", address)
		case hasAnchor && !strings.Contains(page, ` id="`+anchor+`"`):
			t.Errorf("%s: the anchor is gone", address)
		}
	}
}

func releasedAddresses(t *testing.T) []string {
	list, err := os.ReadFile("testdata/released_addresses.txt")
	if err != nil {
		t.Fatal(err)
	}
	var addresses []string
	for line := range strings.Lines(string(list)) {
		if !strings.HasPrefix(line, "#") {
			addresses = append(addresses, strings.TrimSpace(line))
		}
	}
	if len(addresses) == 0 {
		t.Fatal("the list has no address")
	}
	return addresses
}
