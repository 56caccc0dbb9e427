package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

const kinesisRegion = "us-east-1"

// StartKinesis starts moto, which answers as Kinesis does. Tables with Kinesis set read from it.
func (c *Cluster) StartKinesis(ctx context.Context) (*Process, error) {
	env, err := tools.Moto(ctx)
	if err != nil {
		return nil, err
	}
	port := freePort()
	c.kinesisURL = "http://" + address(port)
	moto, err := c.start("kinesis", env, "python3", "-m", "moto.server", "--host", loopback, "--port", strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	return moto, moto.await(ctx, func() error { return c.callKinesis(ctx, "ListStreams", kinesisRequest{}) })
}

type kinesisRequest struct {
	StreamName string          `json:",omitempty"`
	ShardCount int             `json:",omitempty"`
	Records    []kinesisRecord `json:",omitempty"`
}

type kinesisRecord struct {
	Data            []byte
	PartitionKey    string
	ExplicitHashKey string
}

// Moto checks no signature, but takes the service and the region from it.
func (c *Cluster) callKinesis(ctx context.Context, action string, request kinesisRequest) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	signature := "AWS4-HMAC-SHA256 Credential=test/20200101/" + kinesisRegion + "/kinesis/aws4_request, SignedHeaders=host, Signature=0"
	_, err = Call(ctx, http.MethodPost, c.kinesisURL, string(body),
		"Content-Type", "application/x-amz-json-1.1", "X-Amz-Target", "Kinesis_20131202."+action, "Authorization", signature)
	return err
}

// putRecords sends each record to the shard with its partition's number. The shards share the 128-bit hash keys evenly.
func (t *Table) putRecords(ctx context.Context, records []*kgo.Record) error {
	const mostPerCall = 500
	request := kinesisRequest{StreamName: t.Name}
	for i, record := range records {
		middleOfShard := new(big.Int).Lsh(big.NewInt(int64(2*record.Partition+1)), 127)
		middleOfShard.Div(middleOfShard, big.NewInt(int64(t.Partitions)))
		request.Records = append(request.Records, kinesisRecord{record.Value, "key", middleOfShard.String()})
		if len(request.Records) < mostPerCall && i < len(records)-1 {
			continue
		}
		if err := t.cluster.callKinesis(ctx, "PutRecords", request); err != nil {
			return fmt.Errorf("send to %s: %w", t.Name, err)
		}
		request.Records = nil
	}
	return nil
}

func (t *Table) kinesisSettings() map[string]string {
	return map[string]string{
		"streamType":                                     "kinesis",
		"stream.kinesis.topic.name":                      t.Name,
		"stream.kinesis.consumer.type":                   "lowlevel",
		"stream.kinesis.consumer.factory.class.name":     "org.apache.pinot.plugin.stream.kinesis.KinesisConsumerFactory",
		"stream.kinesis.consumer.prop.auto.offset.reset": "smallest",
		"stream.kinesis.decoder.class.name":              "FaultyDecoder",
		"endpoint":                                       t.cluster.kinesisURL,
		"region":                                         kinesisRegion,
		"accessKey":                                      "test",
		"secretKey":                                      "test",
		"shardIteratorType":                              "TRIM_HORIZON",
	}
}
