package pinot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// The names of the server settings that decide when a starting server takes queries.
const (
	StatusCheckKey    = "pinot.server.startup.enableServiceStatusCheck"
	StartupTimeoutKey = "pinot.server.startup.timeoutMs"
	CatchUpWaitKey    = "pinot.server.starter.realtimeConsumptionCatchupWaitMs"
	OffsetCheckKey    = "pinot.server.starter.enableRealtimeOffsetBasedConsumptionStatusChecker"
	FreshnessCheckKey = "pinot.server.starter.enableRealtimeFreshnessBasedConsumptionStatusChecker"
	MinFreshnessKey   = "pinot.server.starter.realtimeMinFreshnessMs"
	IdleTimeoutKey    = "pinot.server.starter.realtimeFreshnessIdleTimeoutMs"
)

// These defaults are the same in every release that has the setting. The other times default to 0.
const (
	defaultStartupTimeout = 10 * time.Minute
	defaultMinFreshness   = 10 * time.Second
)

const (
	serverTimeout       = 10 * time.Second
	maxServerReplyBytes = 4 << 20
)

// Startup is how long a starting server keeps queries away.
type Startup struct {
	// ChecksStatus is false if the server waits for nothing, whatever the other settings say.
	ChecksStatus bool
	// Timeout ends all waiting. It runs from the start of the process, so loading segments uses it up.
	Timeout time.Duration
	// CatchUpWait is the longest wait for the consumers. With neither check on, all of it is waited.
	CatchUpWait time.Duration
	// ChecksOffsets ends the wait when every consumer has reached where its stream ended at the start.
	ChecksOffsets bool
	// ChecksFreshness takes the place of ChecksOffsets. A consumer also passes it by reading a record that is
	// younger than MinFreshness, or by reading nothing for IdleTimeout, if that is not 0.
	ChecksFreshness           bool
	MinFreshness, IdleTimeout time.Duration
}

// MayEndWaitEarly reports whether a check of the consumers can end the wait.
func (s Startup) MayEndWaitEarly() bool { return s.ChecksOffsets || s.ChecksFreshness }

// LiveServers lists the live instances that are servers. Pinot takes any name without another role's prefix for a server's.
func (c *Client) LiveServers(ctx context.Context) ([]string, error) {
	instances, err := c.LiveInstances(ctx)
	var servers []string
	for _, name := range instances {
		role, _, _ := strings.Cut(name, "_")
		if role != "Controller" && role != "Broker" && role != "Minion" {
			servers = append(servers, name)
		}
	}
	return servers, err
}

// StartupOf reads how a server starts.
func (c *Client) StartupOf(ctx context.Context, server string) (Startup, error) {
	settings, err := settingsOf[startupJSON](ctx, c, server)
	if err != nil {
		return Startup{}, err
	}
	return settings.startup(), nil
}

// settingsOf asks a server's admin port for the settings that its process began with. The user has not named that
// address, so it gets no credentials. The reply has the server's secrets, so no error quotes any of it.
func settingsOf[T any](ctx context.Context, c *Client, server string) (none T, _ error) {
	address, err := c.adminAddress(ctx, server)
	if err != nil {
		return none, err
	}
	settings, err := readSettings[T](ctx, c.serverTransport, address)
	if err != nil {
		return none, fmt.Errorf("GET %s: %w", address, err)
	}
	return settings, nil
}

func (c *Client) adminAddress(ctx context.Context, server string) (string, error) {
	var reply struct {
		Host string `json:"hostName"`
		Port int    `json:"adminPort"`
	}
	if err := c.readJSON(ctx, get("instance", "/instances/"+url.PathEscape(server)), &reply); err != nil {
		return "", err
	}
	host := strings.TrimPrefix(reply.Host, "Server_") // an instance that an old release registered has the prefix here too
	if host == "" || reply.Port <= 0 {
		return "", errors.New("the controller knows of no admin port on which it speaks plain HTTP")
	}
	address := url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(reply.Port)), Path: "/appconfigs"}
	return address.String(), nil
}

var errNotSettings = errors.New("the reply is not a Pinot server's settings")

func readSettings[T any](ctx context.Context, transport http.RoundTripper, address string) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return none, errors.New("that is no address")
	}
	resp, err := transport.RoundTrip(req) // which follows no redirect
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return none, e
	}
	if err != nil { // net/http quotes a reply that is not HTTP
		return none, fmt.Errorf("no HTTP reply within %s", serverTimeout)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return none, fmt.Errorf("the server answered %d", resp.StatusCode)
	}
	var reply struct {
		Settings *T `json:"pinotConfig"`
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxServerReplyBytes)).Decode(&reply) != nil || reply.Settings == nil {
		return none, errNotSettings
	}
	return *reply.Settings, nil
}

// A server gives its keys in lower case, with the cluster's config merged in, and leaves out those that are not set.
type startupJSON struct {
	StatusCheck    *switchJSON `json:"pinot.server.startup.enableservicestatuscheck"`
	Timeout        *millisJSON `json:"pinot.server.startup.timeoutms"`
	CatchUpWait    millisJSON  `json:"pinot.server.starter.realtimeconsumptioncatchupwaitms"`
	OffsetCheck    switchJSON  `json:"pinot.server.starter.enablerealtimeoffsetbasedconsumptionstatuschecker"`
	FreshnessCheck switchJSON  `json:"pinot.server.starter.enablerealtimefreshnessbasedconsumptionstatuschecker"`
	MinFreshness   millisJSON  `json:"pinot.server.starter.realtimeminfreshnessms"`
	IdleTimeout    millisJSON  `json:"pinot.server.starter.realtimefreshnessidletimeoutms"`
}

func (j startupJSON) startup() Startup {
	s := Startup{
		ChecksStatus:    j.StatusCheck == nil || bool(*j.StatusCheck),
		Timeout:         defaultStartupTimeout,
		CatchUpWait:     time.Duration(j.CatchUpWait),
		ChecksOffsets:   bool(j.OffsetCheck),
		ChecksFreshness: bool(j.FreshnessCheck),
		MinFreshness:    time.Duration(j.MinFreshness),
		IdleTimeout:     time.Duration(j.IdleTimeout),
	}
	if j.Timeout != nil {
		s.Timeout = time.Duration(*j.Timeout)
	}
	if s.MinFreshness == 0 {
		s.MinFreshness = defaultMinFreshness
	}
	return s
}

// A switchJSON is on only for "true", in any case. Like every setting, it may come with or without quotes.
type switchJSON bool

func (s *switchJSON) UnmarshalJSON(text []byte) error {
	*s = switchJSON(strings.EqualFold(strings.Trim(string(text), `"`), "true"))
	return nil
}

// A millisJSON is a time in milliseconds. Pinot treats a negative one as 0.
type millisJSON time.Duration

func (m *millisJSON) UnmarshalJSON(text []byte) error {
	const longest = int64(100 * 365 * 24 * time.Hour / time.Millisecond)
	ms, err := strconv.ParseInt(strings.Trim(string(text), `"`), 10, 64)
	*m = millisJSON(time.Duration(min(max(ms, 0), longest)) * time.Millisecond)
	return err
}
