package pinot

import (
	"net/http"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/command"
)

// Address is that of the controller in use. It holds no credentials.
func (c *Client) Address() string {
	return c.controller.addresses[c.controller.current.Load()].String()
}

// Curl returns the command with which a person sends the change to a controller. It is not for an edit of a table's config.
func (c Change) Curl(controller string) string {
	r := c.request
	address := strings.TrimSuffix(controller, "/") + r.path
	// Every release has the GET, and a person cannot be expected to know whether theirs has the POST.
	isPlainValidation := r.route == routeValidation && r.body == noProperties
	switch {
	case r.method == http.MethodGet, isPlainValidation:
		return command.Join("curl", address)
	case r.body == "":
		return command.Join("curl", "-X", r.method, address)
	}
	return command.Join("curl", "-X", r.method, address, "-H", "Content-Type: application/json", "-d", r.body)
}

// noProperties is the body of a validation that has no options.
const noProperties = "{}"
