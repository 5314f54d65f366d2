package http2

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http2/hpack"
)

// Under load a connection carries the same few header blocks again and again, and comparing them is far
// cheaper than HPACK. So the encoder and the decoder each remember some, for as long as that is exact.
const rememberedBlocks = 8

const (
	// tableBytes is the protocol's default size of the dynamic table, and an entry takes at least entryBytes of it.
	tableBytes, entryBytes = 4096, 32
	// lastStatic is the greatest index of the static table.
	lastStatic = 61
)

// effects is how a header block involves the dynamic table.
type effects struct{ reads, inserts, resizes bool }

// effectsOf takes a block that is known to be well formed.
func effectsOf(block []byte) (e effects) {
	number := func(prefixBits int) int {
		most := 1<<prefixBits - 1
		n := int(block[0]) & most
		block = block[1:]
		for shift, more := 0, n == most; more; shift, block = shift+7, block[1:] {
			n, more = n+int(block[0]&0x7f)<<shift, block[0]&0x80 != 0
		}
		return n
	}
	skipText := func() {
		length := number(7)
		block = block[length:]
	}
	for len(block) > 0 {
		prefixBits := 4
		switch first := block[0]; {
		case first&0x80 != 0:
			e.reads = number(7) > lastStatic || e.reads
			continue
		case first&0x40 != 0:
			e.inserts, prefixBits = true, 6
		case first&0x20 != 0:
			return effects{true, true, true}
		}
		name := number(prefixBits)
		if e.reads = e.reads || name > lastStatic; name == 0 {
			skipText()
		}
		skipText()
	}
	return e
}

type encoder struct {
	hpack  *hpack.Encoder
	out    bytes.Buffer
	scheme string
	// known holds the blocks that left the table alone, since it last changed.
	known []encoded
}

type encoded struct{ head, block []byte }

func (e *encoder) init(scheme string) { e.hpack, e.scheme = hpack.NewEncoder(&e.out), scheme }

func (e *encoder) resize(size uint32) {
	e.hpack.SetMaxDynamicTableSizeLimit(size)
	e.known = e.known[:0]
}

// ofHTTP1 are the headers that HTTP/2 forbids.
var ofHTTP1 = []string{"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"}

// encode gives the block of a head whose first header is Host. It lasts until the next call.
func (e *encoder) encode(head []byte, noLength bool) []byte {
	for i := range e.known {
		if bytes.Equal(e.known[i].head, head) {
			return e.known[i].block
		}
	}
	e.out.Reset()
	add := func(name, value string) { _ = e.hpack.WriteField(hpack.HeaderField{Name: name, Value: value}) } // a Buffer takes everything
	first, headers, _ := strings.Cut(string(head), " HTTP/1.1\r\n")
	method, path, _ := strings.Cut(first, " ")
	add(":method", method)
	add(":scheme", e.scheme)
	add(":path", path)
	for line := range strings.SplitSeq(headers, "\r\n") {
		name, value, _ := strings.Cut(line, ": ")
		switch name = strings.ToLower(name); {
		case name == "host":
			add(":authority", value)
		case slices.Contains(ofHTTP1, name), name == "te" && value != "trailers", name == "content-length" && noLength:
		default:
			add(name, value)
		}
	}
	if effectsOf(e.out.Bytes()).inserts {
		e.known = e.known[:0]
	} else if len(e.known) < rememberedBlocks {
		e.known = append(e.known, encoded{bytes.Clone(head), bytes.Clone(e.out.Bytes())})
	}
	return e.out.Bytes()
}

// Head is a response's headers, or its trailers. It never changes.
type Head struct {
	// Status is 0 for trailers.
	Status int
	// Text has a line like "name: value\r\n" for each header. It is never nil.
	Text []byte
	// GRPC is true if the content type is that of gRPC. gRPC-Web's is not, since that has its trailers in the body.
	GRPC bool

	length    int64 // negative for none
	malformed bool
}

func (h *Head) add(field hpack.HeaderField) {
	name, value := field.Name, field.Value
	if name == ":status" && h.Status == 0 && len(h.Text) == 0 {
		h.Status, _ = strconv.Atoi(value)
		h.malformed = h.malformed || len(value) != 3 || h.Status < 100
		return
	}
	if !httpguts.ValidHeaderFieldName(name) || strings.ToLower(name) != name || strings.ContainsAny(value, "\r\n\x00") {
		h.malformed = true
		return
	}
	switch name {
	case "content-length":
		length, err := strconv.ParseUint(value, 10, 63)
		h.malformed, h.length = h.malformed || err != nil || h.length >= 0 && h.length != int64(length), int64(length)
	case "content-type":
		h.GRPC = strings.HasPrefix(value, "application/grpc") && !strings.HasPrefix(value, "application/grpc-web")
	}
	h.Text = append(append(append(append(h.Text, name...), ": "...), value...), "\r\n"...)
}

type decoder struct {
	hpack *hpack.Decoder
	// head is the one being decoded, and size its size so far, as the protocol counts it.
	head *Head
	size int

	known [rememberedBlocks]decoded
	next  int
	// version counts the changes to the table.
	version int64
	// Some servers insert the same fields with every response, and never refer to them. pending is such a
	// block, and repeats counts how often its decoding was skipped. That is made up for before the table is next needed.
	pending *decoded
	repeats int
}

type decoded struct {
	block []byte
	effects
	head    *Head
	version int64
}

func (d *decoder) init() {
	d.hpack = hpack.NewDecoder(tableBytes, func(field hpack.HeaderField) {
		if d.size += int(field.Size()); d.size > MaxHeaderBytes {
			d.hpack.SetEmitEnabled(false)
			return
		}
		d.head.add(field)
	})
	d.hpack.SetMaxStringLength(MaxHeaderBytes)
}

func (d *decoder) decode(block []byte) (*Head, error) {
	for i := range d.known {
		k := &d.known[i]
		if k.head == nil || k.reads && k.version != d.version || !bytes.Equal(k.block, block) {
			continue
		}
		if k.inserts {
			if k != d.pending {
				d.applyPending()
			}
			d.pending, d.repeats, d.version = k, d.repeats+1, d.version+1
		}
		return k.head, nil
	}
	d.applyPending()
	d.head, d.size = &Head{Text: make([]byte, 0, 2*len(block)+64), length: -1}, 0
	d.hpack.SetEmitEnabled(true)
	if _, err := d.hpack.Write(block); err != nil || d.hpack.Close() != nil {
		return nil, ErrHPACK
	}
	if d.size > MaxHeaderBytes {
		return nil, ErrHeaderSize
	}
	k := &d.known[d.next]
	d.next = (d.next + 1) % len(d.known)
	if *k = (decoded{append(k.block[:0], block...), effectsOf(block), d.head, d.version}); k.inserts {
		d.version++
	}
	return d.head, nil
}

// applyPending makes the insertions that were skipped. Beyond those that fill the table, more would change nothing.
func (d *decoder) applyPending() {
	d.hpack.SetEmitEnabled(false)
	for range min(d.repeats, tableBytes/entryBytes+1) {
		_, _ = d.hpack.Write(d.pending.block) // it has been decoded before
		_ = d.hpack.Close()
	}
	d.pending, d.repeats = nil, 0
}
