package stream

import (
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
)

// A Cluster says how to reach the Kafka cluster behind some tables.
// It applies to a table if Match fits the table's broker list, or MatchAddress fits an address in it.
type Cluster struct {
	Match        *regexp.Regexp // nil fits every list
	MatchAddress *regexp.Regexp // nil fits no address
	Brokers      []string       // empty: those of the table's config
	TLS          *tls.Config
	SASL         sasl.Mechanism
	// LoadTLS takes the place of TLS. It is called for each new connection, so that renewed certificates are used.
	LoadTLS func() (*tls.Config, error)
	// LeftOut means that the cluster is never contacted.
	LeftOut bool
}

// ErrLeftOut is the answer to every question about a cluster that is left out.
var ErrLeftOut = errors.New("the config file leaves this Kafka cluster out, with enabled: false under kafka.clusters")

var errNoAddressForLogin = errors.New("not contacted, because its entry under kafka.clusters has a login, and match fits none of these addresses by itself; " +
	"write match for one address, or add brokers to the entry")

// A route leads to the cluster behind one broker list.
type route struct {
	Cluster
	list     string
	hasEntry bool
}

// routeOf takes the first cluster that applies. Without one, the route is plain, and has no login.
func routeOf(clusters []Cluster, list string) route {
	for _, c := range clusters {
		if c.fitsList(list) || len(c.fittingAddresses(list)) > 0 {
			return route{Cluster: c, list: list, hasEntry: true}
		}
	}
	return route{list: list}
}

// seeds returns the addresses that are dialled first. Whoever may edit a table writes its broker list,
// so a login goes to no address for being in that list.
func (r route) seeds() ([]string, error) {
	fitting := r.fittingAddresses(r.list)
	switch {
	case r.LeftOut:
		return nil, fmt.Errorf("kafka %s: %w", r.list, ErrLeftOut)
	case len(r.Brokers) > 0:
		return r.Brokers, nil
	case len(Addresses(r.list)) == 0:
		return nil, fmt.Errorf("the table's config gives the Kafka brokers as %q: name them under kafka.clusters in the config file", r.list)
	case !r.logsIn() && r.fitsList(r.list):
		return Addresses(r.list), nil
	case len(fitting) == 0:
		return nil, fmt.Errorf("kafka %s: %w", r.list, errNoAddressForLogin)
	}
	return fitting, nil
}

func (c Cluster) logsIn() bool {
	hasCertificate := c.TLS != nil && (c.TLS.GetClientCertificate != nil || len(c.TLS.Certificates) > 0)
	return c.SASL != nil || hasCertificate
}

func (c Cluster) fitsList(list string) bool { return c.Match == nil || c.Match.MatchString(list) }

func (c Cluster) fittingAddresses(list string) []string {
	if c.MatchAddress == nil {
		return nil
	}
	return slices.DeleteFunc(Addresses(list), func(address string) bool {
		return !IsAddress(address) || !c.MatchAddress.MatchString(address)
	})
}

// Addresses splits a broker list, and drops the listeners' names, such as SSL://.
// A list with a placeholder has none, as only Pinot's servers know its value.
func Addresses(list string) []string {
	if strings.Contains(list, "${") {
		return nil
	}
	var addresses []string
	for address := range strings.SplitSeq(list, ",") {
		if _, rest, hasListener := strings.Cut(address, "://"); hasListener {
			address = rest
		}
		if address = strings.TrimSpace(address); address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

var hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[[:xdigit:]:.]+\])(:\d{1,5})?$`)

// IsAddress reports whether a text is one host, with or without a port, and nothing else.
func IsAddress(text string) bool { return hostAndPort.MatchString(text) }
