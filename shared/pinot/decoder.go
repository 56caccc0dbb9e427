package pinot

import (
	"hash/crc32"
	"strings"
)

// A Decoder is what a stream's records are read with.
type Decoder struct {
	Expects Format
	// Sum differs for two decoders that may read the same record differently.
	Sum uint32
}

// A Format is what a decoder takes.
type Format int

// The formats.
const (
	UnknownFormat Format = iota
	PlainJSON
	// PlainAvro has no prefix.
	PlainAvro
	// FromRegistry begins with a zero byte and the four bytes of a schema's id.
	FromRegistry
)

const inputFormats = "org.apache.pinot.plugin.inputformat."

var formats = map[string]Format{
	inputFormats + "json.JSONMessageDecoder":                                       PlainJSON,
	"org.apache.pinot.plugin.stream.kafka.KafkaJSONMessageDecoder":                 PlainJSON,
	inputFormats + "avro.SimpleAvroMessageDecoder":                                 PlainAvro,
	inputFormats + "avro.confluent.KafkaConfluentSchemaRegistryAvroMessageDecoder": FromRegistry,
	inputFormats + "json.confluent.KafkaConfluentSchemaRegistryJsonMessageDecoder": FromRegistry,
	inputFormats + "protobuf.KafkaConfluentSchemaRegistryProtoBufMessageDecoder":   FromRegistry,
}

const stripsBytes = "decoder.prop.leading.bytes.to.strip"

// decoderKeys leave out a registry's address and login, which change no row.
var decoderKeys = []string{
	"decoder.class.name", "decoder.prop.schema", stripsBytes, "decoder.prop.descriptorFile", "decoder.prop.protoClassName",
	"decoder.prop.header", "decoder.prop.delimiter",
}

func parseDecoder(settings streamSettings) Decoder {
	var values []string
	for _, key := range decoderKeys {
		values = append(values, strings.TrimSpace(settings[settings.ownKey(key)]))
	}
	decoder := Decoder{Sum: crc32.ChecksumIEEE([]byte(strings.TrimSpace(strings.Join(values, "\n"))))}
	if settings[settings.ownKey(stripsBytes)] == "" {
		decoder.Expects = formats[values[0]]
	}
	return decoder
}
