package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"slices"
)

// bbolt trusts its file. On a damaged one it panics, faults in its memory map, recurses without end or asks for
// terabytes. Tx.Check is no help, even in a child process: it does not look inside a small bucket, where one bit can
// hide every ledger. So the pages are checked here first, with plain reads.
// The layout is version 2 of bbolt's format, in the byte order of the machine.
const (
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16
	pageIDSize       = 8
	smallestPageSize = 1024
	metaPages        = 2

	branchFlag   = 0x01
	leafFlag     = 0x02
	freelistFlag = 0x10
	bucketFlag   = 0x01 // of a leaf's element

	boltMagic = 0xED0CDAED
	// No journal is nearly this deep.
	maxDepth = 64
)

var byteOrder = binary.NativeEndian

type pageHeader struct {
	ID       uint64
	Flags    uint16
	Count    uint16
	Overflow uint32
}

type metaPage struct {
	Header                          pageHeader
	Magic, Version, PageSize, Flags uint32
	Root, Sequence, Freelist, Pages uint64
	Transaction, Checksum           uint64
}

// A damage says what is wrong with the contents of the file.
type damage string

func (d damage) Error() string { return string(d) }

func damaged(format string, args ...any) error { return damage(fmt.Sprintf(format, args...)) }

// readMetas returns both meta pages. bbolt would go on with one, and silently forget the last write, which may be a hold.
func readMetas(file io.ReaderAt, size int64) (metas [metaPages]metaPage, err error) {
	if size == 0 {
		return metas, damaged("it is empty")
	}
	offset := int64(0)
	for i := range metas {
		raw := make([]byte, binary.Size(metas[i]))
		if offset+int64(len(raw)) > size {
			return metas, damaged("it was cut short, at %d bytes", size)
		}
		if _, err := file.ReadAt(raw, offset); err != nil {
			return metas, err
		}
		if _, err := binary.Decode(raw, byteOrder, &metas[i]); err != nil {
			return metas, err
		}
		sum := fnv.New64a()
		_, _ = sum.Write(raw[pageHeaderSize : len(raw)-sum.Size()]) // a hash takes every write
		meta := metas[i]
		intact := meta.Magic == boltMagic && meta.Checksum == sum.Sum64() && meta.PageSize >= smallestPageSize
		if !intact || meta.Header.ID != uint64(i) {
			return metas, damaged("page %d is not the header of a journal", i)
		}
		offset = int64(meta.PageSize)
	}
	return metas, nil
}

// A pageCheck visits every page that bbolt would.
type pageCheck struct {
	file     io.ReaderAt
	pageSize uint64
	claimed  []bool // by page id: a page is in use once, or free once
}

// checkPages returns nil only if bbolt can read and write the file safely.
func checkPages(file io.ReaderAt, size int64) error {
	metas, err := readMetas(file, size)
	if err != nil {
		return err
	}
	meta := metas[0]
	if metas[1].Transaction > meta.Transaction {
		meta = metas[1]
	}
	c := pageCheck{file: file, pageSize: uint64(meta.PageSize)}
	if meta.Pages > uint64(size)/c.pageSize {
		return damaged("it was cut short, at %d of %d bytes", size, meta.Pages*c.pageSize)
	}
	c.claimed = make([]bool, meta.Pages)
	if err := c.tree(meta.Root, keyRange{}, 0); err != nil {
		return err
	}
	return c.freelist(meta.Freelist)
}

func (c pageCheck) claim(id uint64) error {
	if id < metaPages || id >= uint64(len(c.claimed)) {
		return damaged("it refers to page %d, which cannot hold data", id)
	}
	if c.claimed[id] {
		return damaged("it refers to page %d twice", id)
	}
	c.claimed[id] = true
	return nil
}

func headerOf(page []byte) pageHeader {
	return pageHeader{byteOrder.Uint64(page), byteOrder.Uint16(page[8:]), byteOrder.Uint16(page[10:]), byteOrder.Uint32(page[12:])}
}

// read claims a page and those that it overflows into, and returns them.
func (c pageCheck) read(id uint64) ([]byte, error) {
	if err := c.claim(id); err != nil {
		return nil, err
	}
	offset := int64(id * c.pageSize)
	page := make([]byte, pageHeaderSize)
	if _, err := c.file.ReadAt(page, offset); err != nil {
		return nil, err
	}
	header := headerOf(page)
	if header.ID != id {
		return nil, overwritten(id)
	}
	for more := range uint64(header.Overflow) {
		if err := c.claim(id + 1 + more); err != nil {
			return nil, err
		}
	}
	page = make([]byte, (1+uint64(header.Overflow))*c.pageSize)
	_, err := c.file.ReadAt(page, offset)
	return page, err
}

func overwritten(id uint64) error { return damaged("page %d has been overwritten", id) }

// freelist comes last, when every page that is not free has been claimed.
func (c pageCheck) freelist(id uint64) error {
	if id == math.MaxUint64 { // bbolt's own repair tool leaves none, and it is then rebuilt from the tree
		return nil
	}
	page, err := c.read(id)
	if err != nil {
		return err
	}
	header := headerOf(page)
	count := uint64(header.Count)
	ids := page[pageHeaderSize:]
	if count == math.MaxUint16 { // a larger count is stored first
		count = byteOrder.Uint64(ids)
		ids = ids[pageIDSize:]
	}
	if header.Flags != freelistFlag || count > uint64(len(ids)/pageIDSize) {
		return overwritten(id)
	}
	for i := range count {
		if err := c.claim(byteOrder.Uint64(ids[i*pageIDSize:])); err != nil {
			return err
		}
	}
	if lost := slices.Index(c.claimed[metaPages:], false); lost >= 0 {
		return damaged("nothing refers to page %d any more", metaPages+lost)
	}
	return nil
}

// A keyRange is what a branch promises of a page: the first key, and a key that is past the last. Nil promises nothing.
type keyRange struct{ first, end []byte }

func (r keyRange) holds(elements []element) bool {
	if len(elements) == 0 {
		return true
	}
	startsRight := r.first == nil || bytes.Equal(elements[0].key, r.first)
	endsRight := r.end == nil || bytes.Compare(elements[len(elements)-1].key, r.end) < 0
	return startsRight && endsRight
}

func (c pageCheck) tree(id uint64, keys keyRange, depth int) error {
	page, err := c.read(id)
	if err != nil {
		return err
	}
	return c.node(id, page, keys, depth)
}

// node checks a branch or a leaf, which lies in page id, and all below it.
func (c pageCheck) node(id uint64, page []byte, keys keyRange, depth int) error {
	elements, ok := elementsOf(page)
	if !ok || !keys.holds(elements) || depth > maxDepth {
		return overwritten(id)
	}
	for i, e := range elements {
		var err error
		switch {
		case headerOf(page).Flags == branchFlag:
			below := keyRange{e.key, keys.end}
			if i+1 < len(elements) {
				below.end = elements[i+1].key
			}
			err = c.tree(e.child, below, depth+1)
		case e.flags == bucketFlag:
			err = c.bucket(id, e.value, depth+1)
		case e.flags != 0:
			err = overwritten(id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A small bucket has no root page: its one leaf follows its header.
func (c pageCheck) bucket(id uint64, value []byte, depth int) error {
	if len(value) < bucketHeaderSize {
		return overwritten(id)
	}
	if root := byteOrder.Uint64(value); root != 0 {
		return c.tree(root, keyRange{}, depth)
	}
	leaf := value[bucketHeaderSize:]
	if len(leaf) < pageHeaderSize || headerOf(leaf).Flags != leafFlag || headerOf(leaf).ID != 0 {
		return overwritten(id)
	}
	return c.node(id, leaf, keyRange{}, depth)
}

type element struct {
	key, value []byte
	flags      uint32 // in a leaf
	child      uint64 // in a branch
}

// elementsOf expects what bbolt writes: the elements, and right after them their keys and values, in the order of the keys.
func elementsOf(page []byte) (elements []element, ok bool) {
	header := headerOf(page)
	if header.Count == 0 {
		blank := len(bytes.Trim(page[pageHeaderSize:], "\x00")) == 0
		return nil, header.Flags == leafFlag && blank
	}
	next := pageHeaderSize + uint64(header.Count)*elementSize
	if next > uint64(len(page)) {
		return nil, false
	}
	var previous []byte
	for i := range uint64(header.Count) {
		at := pageHeaderSize + i*elementSize
		field := func(n uint64) uint64 { return uint64(byteOrder.Uint32(page[at+4*n:])) }
		var e element
		var start, keySize, valueSize uint64
		switch header.Flags {
		case branchFlag:
			start = at + field(0)
			keySize = field(1)
			e.child = byteOrder.Uint64(page[at+8:])
		case leafFlag:
			e.flags = uint32(field(0))
			start = at + field(1)
			keySize = field(2)
			valueSize = field(3)
		default:
			return nil, false
		}
		end := start + keySize + valueSize
		if start != next || end > uint64(len(page)) {
			return nil, false
		}
		e.key = page[start : start+keySize]
		e.value = page[start+keySize : end]
		if bytes.Compare(e.key, previous) <= 0 {
			return nil, false
		}
		elements = append(elements, e)
		previous = e.key
		next = end
	}
	return elements, true
}
