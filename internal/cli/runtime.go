package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/promslog"

	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// A Runtime is a program's logger, metrics and current config.
type Runtime struct {
	Logger   log.Logger
	Registry *prometheus.Registry

	validate func(*config.Config) error
	app      *App
	slog     *slog.Logger
	current  atomic.Pointer[setup]
	hangups  chan os.Signal

	requests    *prometheus.CounterVec
	requestTime *prometheus.CounterVec
	reloadOK    prometheus.Gauge
	reloadTime  prometheus.Gauge
}

// A setup is a config and the clients that were made from it.
type setup struct {
	config     *config.Config
	sources    observe.Sources
	kafka      *stream.Pool
	transports []http.RoundTripper

	lastMatching atomic.Pointer[matching]
}

// Config reads the config file, if there is one.
func (a *App) Config() (*config.Config, error) {
	if a.configFile == "" {
		return config.Default(), nil
	}
	return config.Load(a.configFile)
}

// CheckConfig does what --config.check asks.
func (a *App) CheckConfig(validate func(*config.Config) error) error {
	if a.configFile == "" {
		return errors.New("--config.check needs --config.file")
	}
	c, err := a.Config()
	if err != nil {
		return err
	}
	_, controllerErr := c.ControllerTransport()
	_, brokerErr := c.BrokerTransport()
	_, kafkaErr := c.Kafka.StreamClusters()
	if err := errors.Join(controllerErr, brokerErr, kafkaErr, validate(c)); err != nil {
		return fmt.Errorf("%s: %w", a.configFile, err)
	}
	_, err = fmt.Fprintln(a.IO.Out, a.configFile, "is valid")
	return err
}

// Start loads the config and makes the clients. It contacts nothing yet.
// validate may reject a config, now or at a reload, that the program cannot run with.
func (a *App) Start(validate func(*config.Config) error) (*Runtime, error) {
	if len(a.controllers) == 0 {
		return nil, errors.New("give Pinot's address with --pinot.controller-url, such as --pinot.controller-url=http://localhost:9000")
	}
	r := &Runtime{app: a, validate: validate, Registry: prometheus.NewRegistry(), slog: promslog.New(&a.log)}
	r.Logger = kitLogger{r.slog.Handler()}
	r.hangups = make(chan os.Signal, 1)

	prefix := strings.ReplaceAll(a.Name, "-", "_")
	r.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), versioncollector.NewCollector(prefix))
	metrics := promauto.With(r.Registry)
	r.requests = metrics.NewCounterVec(prometheus.CounterOpts{Name: prefix + "_requests_total",
		Help: "Requests sent to Pinot. The code is 0 if no reply came."}, []string{"route", "code"})
	r.requestTime = metrics.NewCounterVec(prometheus.CounterOpts{Name: prefix + "_request_seconds_total",
		Help: "Time spent waiting for Pinot's replies."}, []string{"route"})
	r.reloadOK = metrics.NewGauge(prometheus.GaugeOpts{Name: prefix + "_config_last_reload_successful",
		Help: "Whether the last attempt to load the config succeeded."})
	r.reloadTime = metrics.NewGauge(prometheus.GaugeOpts{Name: prefix + "_config_last_reload_success_timestamp_seconds",
		Help: "When the config in use was loaded."})
	return r, r.load()
}

// Config returns the config in use.
func (r *Runtime) Config() *config.Config { return r.current.Load().config }

// Sources returns the clients in use.
func (r *Runtime) Sources() observe.Sources { return r.current.Load().sources }

// Kafka returns the pool in use, or nil without Kafka access.
func (r *Runtime) Kafka() *stream.Pool { return r.current.Load().kafka }

// KafkaAccess is its name among the parts that can be off.
const KafkaAccess = "Kafka access"

// LogOff says that a part is not in use, and what that costs.
func (r *Runtime) LogOff(name, cost string) {
	level.Info(r.Logger).Log("msg", name+" is off", "cost", cost)
}

// Close closes the clients.
func (r *Runtime) Close() { r.current.Load().close() }

func (s *setup) close() {
	if s.kafka != nil {
		s.kafka.Close()
	}
	for _, transport := range s.transports {
		(&http.Client{Transport: transport}).CloseIdleConnections()
	}
}

func (r *Runtime) load() error {
	next, err := r.newSetup()
	if err != nil {
		r.reloadOK.Set(0)
		return err
	}
	if old := r.current.Swap(next); old != nil {
		time.AfterFunc(5*time.Minute, old.close) // looks that are under way still use it
	}
	r.reloadOK.Set(1)
	r.reloadTime.SetToCurrentTime()
	return nil
}

func (r *Runtime) newSetup() (*setup, error) {
	a := r.app
	c, err := a.Config()
	if err == nil {
		err = r.validate(c)
	}
	if err != nil {
		return nil, err
	}
	options := pinot.Options{Controllers: a.controllers, Timeout: a.timeout, MaxRequestsPerSecond: a.maxRequests, OnRequest: r.countRequest}
	if len(a.broker) > 0 {
		options.Broker = a.broker[0]
	}
	if options.ControllerTransport, err = c.ControllerTransport(); err != nil {
		return nil, err
	}
	if options.BrokerTransport, err = c.BrokerTransport(); err != nil {
		return nil, err
	}
	s := &setup{config: c, transports: []http.RoundTripper{options.ControllerTransport, options.BrokerTransport}}
	s.sources.Limits = c.Diagnosis.Limits()
	s.sources.MaxIdle = c.NeverIdle.For
	if s.sources.Pinot, err = pinot.NewClient(options); err != nil {
		return nil, err
	}
	if a.UsesKafka(c) {
		clusters, err := c.Kafka.StreamClusters()
		if err != nil {
			return nil, err
		}
		s.kafka = stream.NewPool(clusters)
		s.sources.Kafka = s.kafka
	}
	return s, nil
}

// usualCodes are those that Pinot, or a proxy before it, answers with. 0 is no reply.
var usualCodes = []int{0, 200, 400, 401, 403, 404, 405, 409, 429, 500, 502, 503, 504}

// ExpectRequests makes the counters of some routes at 0, since one that starts at 1 shows no increase.
func (r *Runtime) ExpectRequests(routes []string) {
	for _, route := range routes {
		r.requestTime.WithLabelValues(route)
		for _, code := range usualCodes {
			r.requests.WithLabelValues(route, strconv.Itoa(code))
		}
	}
}

func (r *Runtime) countRequest(route string, status int, took time.Duration) {
	r.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	r.requestTime.WithLabelValues(route).Add(took.Seconds())
}
