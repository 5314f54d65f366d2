package httpload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"abreast/internal/load/httpload/http1"
)

// The limits on a response's body. One that no check or capture reads is only counted, and has no limit.
const (
	// maxBodyBytes bounds a body that is read, both as sent and decoded.
	maxBodyBytes = 64 << 20
	// maxSampledBytes bounds the body of a sampled response, and about the sum of those that a loop keeps of a step.
	maxSampledBytes = 4 << 20
)

var errBodySize = errors.New("the body is too long to check: the limit is 64 MiB")

// decoder undoes a Content-Encoding. It keeps its readers and buffers from one body to the next.
type decoder struct {
	source  bytes.Reader
	limited io.LimitedReader
	out     [2]bytes.Buffer
	gzip    gzip.Reader
	flate   io.ReadCloser
	brotli  *brotli.Reader
	zstd    *zstd.Decoder
}

// decode returns a response's body of at most limit bytes, which lasts until the next call.
func (d *decoder) decode(head, body []byte, limit int64) ([]byte, error) {
	codings := codingsOf(head)
	for turn := 0; len(codings) > 0 && len(body) > 0; {
		comma := bytes.LastIndexByte(codings, ',')
		coding := bytes.TrimSpace(codings[comma+1:])
		codings = codings[:max(comma, 0)]
		reader, err := d.open(coding, body)
		if reader == nil && err == nil {
			continue
		}
		out := &d.out[turn%2]
		turn++
		if out.Reset(); err == nil {
			d.limited = io.LimitedReader{R: reader, N: limit + 1}
			_, err = out.ReadFrom(&d.limited)
		}
		if err != nil {
			return nil, fmt.Errorf("the body is not valid %s: %w", coding, err)
		}
		if body = out.Bytes(); int64(len(body)) > limit {
			return nil, errBodySize
		}
	}
	return body, nil
}

// codingsOf lists a body's codings in the order in which they were applied, from one header line or several.
func codingsOf(head []byte) []byte {
	codings, rest, _ := http1.Header(head, "content-encoding")
	for {
		more, after, found := http1.Header(rest, "content-encoding")
		if !found {
			return codings
		}
		codings, rest = slices.Concat(codings, []byte(","), more), after
	}
}

// isIdentity reports whether a coding leaves the body as it is. "none" is in no standard, but servers
// send it with event streams, so that no middleware compresses them.
func isIdentity(coding []byte) bool {
	return len(coding) == 0 || http1.Is(coding, "identity") || http1.Is(coding, "none")
}

// open returns no reader for a coding that it does not know, such as identity.
func (d *decoder) open(coding, body []byte) (reader io.Reader, err error) {
	d.source.Reset(body)
	switch {
	case http1.Is(coding, "gzip"), http1.Is(coding, "x-gzip"):
		return &d.gzip, d.gzip.Reset(&d.source)
	case http1.Is(coding, "deflate"):
		// The name stands for zlib's format, but some servers leave its header out.
		if len(body) >= 2 && body[0]&15 == 8 && (int(body[0])<<8|int(body[1]))%31 == 0 {
			return zlib.NewReader(&d.source)
		}
		if d.flate == nil {
			d.flate = flate.NewReader(nil)
		}
		return d.flate, d.flate.(flate.Resetter).Reset(&d.source, nil)
	case http1.Is(coding, "br"):
		if d.brotli == nil {
			d.brotli = brotli.NewReader(nil)
		}
		return d.brotli, d.brotli.Reset(&d.source)
	case http1.Is(coding, "zstd"):
		if d.zstd == nil {
			if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBodyBytes)); err != nil {
				return nil, err
			}
		}
		return d.zstd, d.zstd.Reset(&d.source)
	}
	return nil, nil
}
