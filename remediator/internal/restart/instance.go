package restart

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// An instance is where a Pinot server listens. Its host is a valid host name or IP address.
type instance struct {
	host string
	port uint16
}

// The host has no "%", because the zone of an IPv6 address may be any text.
var instanceID = regexp.MustCompile(`^Server_([A-Za-z0-9.:-]+)_([1-9][0-9]*)$`)

// parseInstance refuses all but a plain id: whoever can reach Pinot's controller can register a server under any name.
func parseInstance(id string) (instance, error) {
	if parts := instanceID.FindStringSubmatch(id); parts != nil {
		port, err := strconv.ParseUint(parts[2], 10, 16)
		if err == nil && isHost(parts[1]) {
			return instance{host: parts[1], port: uint16(port)}, nil
		}
	}
	return instance{}, refuse(NoSingleTarget,
		"The instance id %q is not Server_<host>_<port> with a valid host, so it does not say what to restart. Restart that server by hand.", excerpt(id))
}

func isHost(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	return len(validation.IsDNS1123Subdomain(strings.ToLower(host))) == 0
}
