package clearance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
)

// mostNamed is how many servers a message lists.
const mostNamed = 5

// resolve takes an instance id, or the host of only one server: whole, without its domain, or with its port.
func resolve(name string, servers []string) (string, error) {
	name = strings.TrimSpace(name)
	if slices.Contains(servers, name) {
		return name, nil
	}
	isOther := func(server string) bool { return !slices.Contains(namesOf(server), strings.ToLower(name)) }
	matches := slices.DeleteFunc(slices.Clone(servers), isOther)
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("server %q %w. Pinot has %s", name, status.ErrNotFound, someOf(servers))
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%w: %q could be %s. Give the whole name", status.ErrRefused, name, someOf(matches))
}

func namesOf(server string) []string {
	id := strings.ToLower(server)
	host, port, _ := strings.Cut(strings.TrimPrefix(id, "server_"), "_")
	short, _, _ := strings.Cut(host, ".")
	return []string{id, host, short, host + ":" + port}
}

func someOf(servers []string) string {
	switch {
	case len(servers) == 0:
		return "none"
	case len(servers) > mostNamed:
		return fmt.Sprintf("%s and %d more", strings.Join(servers[:mostNamed], ", "), len(servers)-mostNamed)
	}
	return strings.Join(servers, ", ")
}
