//go:build e2e

package kafkalogin

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
	"github.com/pinot-guard/pinot-guard/internal/certtest"
)

// The OPEN listener is the test's own, and may do anything. A SASL session lasts three seconds, so clients must log in again.
const properties = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@%[1]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN
listeners=CONTROLLER://%[1]s,OPEN://%[2]s,SASL://%[3]s,MUTUAL://%[4]s
advertised.listeners=OPEN://%[2]s,SASL://%[3]s,MUTUAL://%[4]s
listener.security.protocol.map=CONTROLLER:PLAINTEXT,OPEN:PLAINTEXT,SASL:SASL_SSL,MUTUAL:SSL
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
ssl.keystore.type=PEM
ssl.keystore.location=broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
connections.max.reauth.ms=3000
log.dirs=data
auto.create.topics.enable=false
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.dedupe.buffer.size=4194304
log.cleaner.backoff.ms=200
`

type broker struct {
	open, sasl, mutual string // the listeners' addresses
	ca                 certtest.Identity
	client             *kgo.Client
	admin              *kadm.Client
	trycopy            string // the program's path
}

func startBroker(t *testing.T) *broker {
	must(t, tools.Require("java"))
	classPath, err := tools.Kafka(t.Context())
	must(t, err)
	dir := t.TempDir()
	addresses := freeAddresses(t, 4)
	b := &broker{open: addresses[1], sasl: addresses[2], mutual: addresses[3], ca: certtest.NewCA(t)}
	identity := b.ca.Issue(t, "broker")
	write(t, dir, "ca.pem", b.ca.Cert)
	write(t, dir, "broker.pem", identity.Key+identity.Cert)
	write(t, dir, "kafka.properties", fmt.Sprintf(properties, addresses[0], b.open, b.sasl, b.mutual))

	log, err := os.Create(filepath.Join(dir, "kafka.log"))
	must(t, err)
	t.Cleanup(func() {
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("Kafka's log ends:\n%s", text[max(0, len(text)-4000):])
		}
	})
	java := func(args ...string) *exec.Cmd {
		options := []string{"-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true",
			"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath}
		cmd := exec.CommandContext(t.Context(), "java", append(options, args...)...)
		cmd.Dir = dir
		cmd.Stdout = log
		cmd.Stderr = log
		cmd.SysProcAttr = childAttributes()
		return cmd
	}
	must(t, java("kafka.tools.StorageTool", "format", "-t", "cGlub3QtZ3VhcmQtZTJlLQ", "-c", "kafka.properties").Run())
	kafka := java("kafka.Kafka", "kafka.properties")
	must(t, kafka.Start())
	t.Cleanup(func() { _ = kafka.Wait() }) // the end of the test's context has killed it

	b.trycopy = filepath.Join(dir, "trycopy")
	build := exec.CommandContext(t.Context(), "go", "build", "-tags", "e2e", "-o", b.trycopy, "../../remediator/internal/topics/trycopy")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	b.client = b.newClient(t)
	b.admin = kadm.NewClient(b.client)
	await(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		return b.client.Ping(ctx)
	})
	return b
}

func (b *broker) newClient(t *testing.T, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.open), kgo.MetadataMinAge(100*time.Millisecond))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// createTopic makes a topic of one partition. The broker learns of changes in order, so it then knows all earlier ACLs and users too.
func (b *broker) createTopic(t *testing.T, name string, settings map[string]*string) {
	_, err := b.admin.CreateTopic(t.Context(), 1, 1, settings, name)
	must(t, err)
	await(t, func() error {
		offsets, err := b.admin.ListEndOffsets(t.Context(), name)
		if err != nil {
			return err
		}
		return offsets.Error()
	})
}

func freeAddresses(t *testing.T, count int) (addresses []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close() // at the end, so that no port is given twice
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func await(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
