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

const (
	serverTimeout       = 10 * time.Second
	maxServerReplyBytes = 4 << 20
)

// An AdminPort is where a server answers for itself. The user has not named that address, so it gets no credentials.
// Its replies may have the server's secrets, so no error quotes any of them.
type AdminPort struct{ server, address string }

// ErrPortClosed means that an admin port gave no reply, or wants a login.
var ErrPortClosed = errors.New("it cannot be asked")

var errNotAServer = errors.New("the reply is not a Pinot server's")

// AdminPortOf asks the controller for it.
func (c *Client) AdminPortOf(ctx context.Context, server string) (AdminPort, error) {
	var reply struct {
		Host string `json:"hostName"`
		Port int    `json:"adminPort"`
	}
	if err := c.readJSON(ctx, get("instance", "/instances/"+url.PathEscape(server)), &reply); err != nil {
		return AdminPort{}, err
	}
	host := strings.TrimPrefix(reply.Host, "Server_") // an instance that an old release registered has the prefix here too
	if host == "" || reply.Port <= 0 {
		return AdminPort{}, errors.New("the controller knows of no admin port on which it speaks plain HTTP")
	}
	address := url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(reply.Port))}
	return AdminPort{server: server, address: address.String()}, nil
}

// settingsOf asks a server for the settings that its process began with.
func settingsOf[T any](ctx context.Context, c *Client, server string) (none T, _ error) {
	port, err := c.AdminPortOf(ctx, server)
	if err != nil {
		return none, err
	}
	var reply struct {
		Settings *T `json:"pinotConfig"`
	}
	if err := c.askServer(ctx, port, "/appconfigs", &reply); err != nil {
		return none, err
	}
	if reply.Settings == nil {
		return none, fmt.Errorf("GET %s/appconfigs: %w", port.address, errNotAServer)
	}
	return *reply.Settings, nil
}

// ConsumersAt asks one server what it reads of a table, as the controller does.
func (c *Client) ConsumersAt(ctx context.Context, port AdminPort, table string) ([]Consumer, error) {
	var reply []struct {
		Segment               string            `json:"segmentName"`
		ConsumerState         string            `json:"consumerState"`
		LastConsumedTimestamp int64             `json:"lastConsumedTimestamp"`
		PartitionToOffsetMap  map[string]string `json:"partitionToOffsetMap"`
		PartitionOffsetInfo   *struct {
			Upstream        map[string]string `json:"latestUpstreamOffsets"`
			AvailabilityLag map[string]string `json:"availabilityLagMs"`
		} `json:"partitionOffsetInfo"`
	}
	path := "/tables/" + url.PathEscape(TableName(table)+"_"+string(RealtimeTable)) + "/consumingSegmentsInfo"
	if err := c.askServer(ctx, port, path, &reply); err != nil {
		return nil, err
	}
	var consumers []Consumer
	for _, entry := range reply {
		relayed := consumerJSON{
			ServerName:            port.server,
			ConsumerState:         entry.ConsumerState,
			LastConsumedTimestamp: entry.LastConsumedTimestamp,
			PartitionToOffsetMap:  onlyValueOf(entry.PartitionToOffsetMap),
		}
		if info := entry.PartitionOffsetInfo; info != nil {
			relayed.PartitionOffsetInfo = &offsetInfoJSON{Upstream: onlyValueOf(info.Upstream), AvailabilityLag: onlyValueOf(info.AvailabilityLag)}
		}
		if partition, sequence, fromStream := parseSegmentName(entry.Segment); fromStream {
			consumers = append(consumers, relayed.consumer(unbroken(entry.Segment), partition, sequence))
		}
	}
	return consumers, nil
}

func onlyValueOf(byPartition map[string]string) (v onlyValue) {
	for _, text := range byPartition {
		v.set(text)
	}
	return v
}

func (c *Client) askServer(ctx context.Context, port AdminPort, path string, into any) error {
	if err := readFromServer(ctx, c.serverTransport, port.address+path, into); err != nil {
		return fmt.Errorf("GET %s: %w", port.address+path, err)
	}
	return nil
}

func readFromServer(ctx context.Context, transport http.RoundTripper, address string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("that is no address")
	}
	resp, err := transport.RoundTrip(req) // which follows no redirect
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%w: %w", ErrPortClosed, e)
	}
	if err != nil { // net/http quotes a reply that is not HTTP
		return fmt.Errorf("%w: no HTTP reply within %s", ErrPortClosed, serverTimeout)
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w: the server answered %d", ErrPortClosed, resp.StatusCode)
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered %d", resp.StatusCode)
	case json.NewDecoder(io.LimitReader(resp.Body, maxServerReplyBytes)).Decode(into) != nil:
		return errNotAServer
	}
	return nil
}
