package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

// A record is stored as a checksum, and then its JSON. bbolt has no checksums, and one changed letter could turn a hold
// into a field that nobody reads.
type record interface{ Incident | Brakes | Ledger }

var errChecksum = errors.New("its checksum does not match")

func idKey(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

// checksum covers the key too, so that a record cannot pass for another.
func checksum(key, text []byte) []byte {
	sum := crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, text)
	return binary.BigEndian.AppendUint32(nil, sum)
}

func put[T record](bucket *bolt.Bucket, key []byte, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, append(checksum(key, text), text...))
}

func decode[T record](key, stored []byte) (value T, err error) {
	if len(stored) < crc32.Size || !bytes.HasPrefix(stored, checksum(key, stored[crc32.Size:])) {
		return value, errChecksum
	}
	err = json.Unmarshal(stored[crc32.Size:], &value)
	return value, err
}
