package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

// A record is a JSON object. bbolt has no checksums, and one changed letter could turn a hold into a field that nobody reads.
// So a record starts with a checksum of its key and of the rest of its text. That is still format 1:
// the first release passes over the field, and writes records without it.
const (
	checksumStart  = `{"crc32":"`
	checksumLength = len(checksumStart + `01234567"`)
)

type record interface{ Incident | Brakes | Ledger }

func idKey(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

func checksum(key, rest []byte) []byte {
	sum := crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, rest)
	return fmt.Appendf(nil, `%s%08x"`, checksumStart, sum)
}

func put[T record](bucket *bolt.Bucket, key []byte, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	rest := text[len("{"):]
	if string(rest) != "}" {
		rest = append([]byte(","), rest...)
	}
	return bucket.Put(key, append(checksum(key, rest), rest...))
}

func decode[T record](key, text []byte) (value T, err error) {
	if len(text) > checksumLength && bytes.HasPrefix(text, []byte(checksumStart)) {
		if !bytes.HasPrefix(text, checksum(key, text[checksumLength:])) {
			return value, errors.New("its checksum does not match")
		}
		err = json.Unmarshal(text, &value)
		return value, err
	}
	// Every field of the first release is known, so an unknown one is damage.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&value); err == nil && decoder.InputOffset() != int64(len(text)) {
		err = errors.New("it goes on after its end")
	}
	return value, err
}
