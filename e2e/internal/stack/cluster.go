// Package stack runs ZooKeeper, Kafka, Pinot, Prometheus, Alertmanager and
// Pinot Guard as local processes, and injects faults into them.
package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// A Cluster is a real Pinot, with one controller, one broker and two servers, and its Kafka.
type Cluster struct {
	group
	Version       string // as the controller reports it
	ControllerURL string
	BrokerURL     string
	KafkaAddress  string
	KafkaProxy    *Proxy
	Kafka         *kgo.Client
	Controller    *Process
	Broker        *Process
	Servers       []*Server

	kafka      *Process
	classPath  string
	zooKeeper  string
	kinesisURL string
	options    ClusterOptions
}

// ClusterOptions say what a cluster has beyond the usual.
type ClusterOptions struct {
	// JMX gives each server an agent that serves some of its gauges.
	JMX bool
}

// A Server is one Pinot server.
type Server struct {
	*Process
	Instance string // its name in the ideal state
	Host     string
	Port     int // for queries
	JMXURL   string

	dir       string
	healthURL string
}

// StartCluster starts everything and waits until Pinot can take tables. If it fails, nothing is left running.
func StartCluster(ctx context.Context, options ClusterOptions) (_ *Cluster, err error) {
	if err := tools.Require("java", "javac"); err != nil {
		return nil, err
	}
	c := &Cluster{options: options}
	if c.classPath, err = tools.Pinot(ctx); err != nil {
		return nil, err
	}
	if c.dir, err = os.MkdirTemp("", "pinot-guard-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	// The controller makes the Helix cluster that the broker and the servers join.
	for _, step := range []func(context.Context) error{
		c.startZooKeeper, c.startKafka, c.compileStubbornDecoder, c.startController, c.AwaitController,
		c.startBroker, c.startServer, c.startServer, c.AwaitReady,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Stop ends every process and removes their data.
func (c *Cluster) Stop() {
	if c.Kafka != nil {
		c.Kafka.Close()
	}
	if c.KafkaProxy != nil {
		c.KafkaProxy.close()
	}
	c.kill()
	_ = os.RemoveAll(c.dir)
}

// Dir is the folder with the processes' logs and data.
func (c *Cluster) Dir() string { return c.dir }

// AtLeast reports whether Pinot is that release or a later one. Tests use it to state
// what each release does; the product detects features instead.
func (c *Cluster) AtLeast(major, minor int) bool {
	var gotMajor, gotMinor int
	_, _ = fmt.Sscanf(c.Version, "%d.%d", &gotMajor, &gotMinor) // AwaitController saw a version
	return gotMajor > major || gotMajor == major && gotMinor >= minor
}

// java tunes the JVM for a quick start on few cores.
func java(heap, classPath string, args ...string) []string {
	command := []string{"java", "-Xmx" + heap, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true", "-cp", classPath}
	for _, pkg := range []string{"java.nio", "sun.nio.ch", "java.lang", "java.util", "java.lang.reflect", "jdk.internal.misc"} {
		command = append(command, "--add-opens=java.base/"+pkg+"=ALL-UNNAMED")
	}
	return append(command, args...)
}

func (c *Cluster) startZooKeeper(context.Context) error {
	port := freePort()
	c.zooKeeper = address(port)
	file, err := c.write("zookeeper.properties", fmt.Sprintf(
		"clientPortAddress=%s\nclientPort=%d\ndataDir=zookeeper-data\nadmin.enableServer=false\nforceSync=no\nmaxClientCnxns=0\n", loopback, port))
	if err != nil {
		return err
	}
	_, err = c.start("zookeeper", nil, java("256m", c.classPath, "org.apache.zookeeper.server.ZooKeeperServerMain", file)...)
	return err
}

func (c *Cluster) startPinot(name, starter string, env []string, properties ...string) (*Process, error) {
	properties = append(properties, "pinot.cluster.name=guard", "pinot.zk.server="+c.zooKeeper, "pinot.multistage.engine.enabled=false")
	file, err := c.write(name+".properties", strings.Join(properties, "\n"))
	if err != nil {
		return nil, err
	}
	faults := filepath.Join(c.dir, name, "faults")
	if err := os.MkdirAll(faults, 0o755); err != nil {
		return nil, err
	}
	hosts, err := c.writeHosts(name)
	if err != nil {
		return nil, err
	}
	// ZooKeeper 3.5's SASL set-up cannot parse the addresses of Java 14 and later.
	// Moto does not speak the CBOR that the Kinesis client prefers.
	// Pinot has two HTTP threads for each core, and each commit that waits holds one.
	return c.start(name, env, java("1g", c.classPath, "-XX:ActiveProcessorCount=12", "-Dzookeeper.sasl.client=false", "-Dfaults.dir="+faults,
		"-Djdk.net.hosts.file="+hosts, "-Daws.cborEnabled=false", "-Djava.io.tmpdir="+filepath.Join(c.dir, name), "Launcher", starter, file)...)
}

// writeHosts gives a process a host name of its own, which is what a query's $hostName shows of a server.
func (c *Cluster) writeHosts(name string) (string, error) {
	machine, err := os.Hostname()
	if err != nil {
		return "", err
	}
	return c.write(name+".hosts", fmt.Sprintf("%s %s %s localhost\n", loopback, name, machine))
}

// listener is the form of Pinot's settings that binds to one address; the plain port settings bind to all.
func listener(prefix string, port int) string {
	return fmt.Sprintf("%[1]s.access.protocols=http\n%[1]s.access.protocols.http.host=%[2]s\n%[1]s.access.protocols.http.port=%[3]d", prefix, loopback, port)
}

func (c *Cluster) startController(context.Context) (err error) {
	port := freePort()
	c.ControllerURL = "http://" + address(port)
	c.Controller, err = c.startPinot("controller", "org.apache.pinot.controller.ControllerStarter", nil,
		listener("controller", port),
		"controller.host="+loopback,
		"controller.access.protocols.http.vip=true",
		"controller.helix.cluster.name=guard",
		"controller.zk.str="+c.zooKeeper,
		"controller.data.dir="+c.deepStore(),
		"controller.local.temp.dir="+filepath.Join(c.dir, "controller", "temp"),
		// Pinot's own first repair run would land in the middle of a test, and be taken for ours.
		"controller.realtime.segment.validation.initialDelayInSeconds=86400",
		"server.request.timeoutSeconds=10",
	)
	return err
}

func (c *Cluster) deepStore() string { return filepath.Join(c.dir, "deep-store") }

// AwaitController waits for the controller to answer.
func (c *Cluster) AwaitController(ctx context.Context) error {
	return c.Controller.await(ctx, func() error {
		if _, err := c.Get(ctx, "/health"); err != nil {
			return err
		}
		reply, err := c.Get(ctx, "/version")
		if err != nil {
			return err
		}
		var versions map[string]string
		if err := json.Unmarshal(reply, &versions); err != nil {
			return err
		}
		for title, version := range versions {
			if strings.Contains(strings.ToLower(title), "controller") {
				c.Version, _, _ = strings.Cut(version, "-")
				return nil
			}
		}
		return fmt.Errorf("no controller version in %s", reply)
	})
}

func (c *Cluster) startBroker(context.Context) (err error) {
	port := freePort()
	c.BrokerURL = "http://" + address(port)
	c.Broker, err = c.startPinot("broker", "org.apache.pinot.broker.broker.helix.HelixBrokerStarter", nil,
		listener("pinot.broker.client", port),
		"pinot.broker.hostname="+loopback,
		"pinot.query.runner.hostname="+loopback,
		"pinot.broker.delayShutdownTimeMs=0",
	)
	return err
}

func (c *Cluster) startServer(ctx context.Context) error {
	s, err := c.launchServer(ctx, fmt.Sprintf("server-%d", len(c.Servers)), freePort())
	c.Servers = append(c.Servers, s)
	return err
}

// ownAddressByName keeps a process from finding its own address by the route to a public one.
const ownAddressByName = "pinot.set.instance.id.to.hostname=true"

func (c *Cluster) launchServer(ctx context.Context, name string, port int) (s *Server, err error) {
	admin := freePort()
	s = &Server{
		Instance:  fmt.Sprintf("Server_%s_%d", loopback, port),
		Host:      loopback,
		Port:      port,
		dir:       filepath.Join(c.dir, name),
		healthURL: "http://" + address(admin) + "/health",
	}
	var env []string
	if c.options.JMX {
		agent, err := c.jmxAgent(ctx, s)
		if err != nil {
			return nil, err
		}
		env = append(env, "JAVA_TOOL_OPTIONS="+agent)
	}
	s.Process, err = c.startPinot(name, "org.apache.pinot.server.starter.helix.HelixServerStarter", env,
		listener("pinot.server.adminapi", admin),
		ownAddressByName,
		"pinot.server.netty.host="+loopback,
		fmt.Sprintf("pinot.server.netty.port=%d", port),
		"pinot.server.grpc.enable=false",
		"pinot.server.segment.uploader.auth.token="+adminLogin,
		"pinot.server.segment.fetcher.auth.token="+adminLogin,
		"pinot.server.instance.dataDir="+filepath.Join(s.dir, "data"),
		"pinot.server.instance.segmentTarDir="+filepath.Join(s.dir, "tar"),
		"pinot.server.instance.segment.store.uri=file://"+c.deepStore(), // a pauseless segment is not ingested again without it
		"pinot.server.startup.serviceStatusCheckIntervalMs=1000",
		"pinot.server.shutdown.noQueryThresholdMs=1000",
		"pinot.server.shutdown.timeoutMs=10000",
	)
	return s, err
}

// AwaitReady waits for Kafka, the broker and the servers to answer.
func (c *Cluster) AwaitReady(ctx context.Context) error {
	if err := c.kafka.await(ctx, func() error { return c.Kafka.Ping(ctx) }); err != nil {
		return err
	}
	if err := c.Broker.awaitURL(ctx, c.BrokerURL+"/health"); err != nil {
		return err
	}
	for _, s := range c.Servers {
		if err := s.AwaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Get reads a path of the controller.
func (c *Cluster) Get(ctx context.Context, path string) ([]byte, error) {
	return Call(ctx, http.MethodGet, c.ControllerURL+path, "", "Authorization", adminLogin)
}
