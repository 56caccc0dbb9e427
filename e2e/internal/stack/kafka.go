package stack

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// A second listener advertises the proxy's address, so a fault in the proxy
// reaches only the tables that are configured to go through it.
const kafkaProperties = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@%[2]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=DIRECT
listeners=DIRECT://%[1]s,CONTROLLER://%[2]s,PROXIED://%[3]s
advertised.listeners=DIRECT://%[1]s,PROXIED://%[4]s
listener.security.protocol.map=DIRECT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT
log.dirs=kafka-data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.dedupe.buffer.size=4194304
log.cleaner.backoff.ms=1000
`

func (c *Cluster) startKafka(ctx context.Context) error {
	classPath, err := tools.Kafka(ctx)
	if err != nil {
		return err
	}
	c.KafkaAddress = address(freePort())
	behindProxy := address(freePort())
	if c.KafkaProxy, err = newProxy(address(freePort()), behindProxy); err != nil {
		return err
	}
	file, err := c.write("kafka.properties", fmt.Sprintf(kafkaProperties, c.KafkaAddress, address(freePort()), behindProxy, c.KafkaProxy.Address))
	if err != nil {
		return err
	}
	args := java("512m", classPath, "kafka.tools.StorageTool", "format", "-t", "cGlub3QtZ3VhcmQtZTJlLQ", "-c", file)
	format := exec.CommandContext(ctx, args[0], args[1:]...)
	format.Dir = c.dir
	if out, err := format.CombinedOutput(); err != nil {
		return fmt.Errorf("format Kafka's storage: %w\n%s", err, out)
	}
	c.kafka, err = c.start("kafka", nil, java("512m", classPath, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "kafka.Kafka", file)...)
	if err != nil {
		return err
	}
	c.Kafka, err = kgo.NewClient(c.kafkaOptions()...)
	return err
}

func (c *Cluster) kafkaOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.SeedBrokers(c.KafkaAddress),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MetadataMinAge(100 * time.Millisecond),
	}
}
