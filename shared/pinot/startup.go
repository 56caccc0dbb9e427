package pinot

import (
	"context"
	"slices"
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

// LiveServers lists the live instances that are servers.
func (c *Client) LiveServers(ctx context.Context) ([]string, error) {
	instances, err := c.LiveInstances(ctx)
	return slices.DeleteFunc(instances, isOtherThanServer), err
}

// Pinot takes any name without another role's prefix for a server's.
func isOtherThanServer(instance string) bool {
	role, _, _ := strings.Cut(instance, "_")
	return role == "Controller" || role == "Broker" || role == "Minion"
}

// StartupOf reads how a server starts.
func (c *Client) StartupOf(ctx context.Context, server string) (Startup, error) {
	settings, err := settingsOf[startupJSON](ctx, c, server)
	if err != nil {
		return Startup{}, err
	}
	return settings.startup(), nil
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
