package main

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/montgpu/montgpu/internal/files/rows"
	"github.com/montgpu/montgpu/montgomery"
)

// rsaItem is one item of a batch.
type rsaItem struct {
	data      []byte // a ciphertext, a message or a digest
	signature []byte
	length    int // of the input that it came from
}

// rsaOperation is a method of a key, with its options filled in.
type rsaOperation func(ctx context.Context, items []rsaItem) ([][]byte, error)

// onData adapts a method that needs only the items' data.
func onData(method func(context.Context, [][]byte) ([][]byte, error)) rsaOperation {
	return func(ctx context.Context, items []rsaItem) ([][]byte, error) {
		data := make([][]byte, len(items))
		for i, item := range items {
			data[i] = item.data
		}
		return method(ctx, data)
	}
}

// rsaPipeline returns a pipeline that writes op's results in base64.
func rsaPipeline(s *session, key rsaKey, op rsaOperation, parse func(text []byte) (rsaItem, error)) pipeline[rsaItem, []byte] {
	paced := pacedOperation{op: op, s: s, step: 256}
	return pipeline[rsaItem, []byte]{
		parse: func(text []byte) (rsaItem, error) {
			item, err := parse(text)
			item.length = len(text) + 1
			return item, err
		},
		compute: paced.compute,
		format:  base64.StdEncoding.AppendEncode,
		growth:  key.public.Size(),
	}
}

// pacedOperation shows progress, which batchrsa does not report, by going through
// a batch in steps. They grow for as long as they are quick.
type pacedOperation struct {
	op   rsaOperation
	s    *session
	step int
	done int64
}

func (p *pacedOperation) compute(ctx context.Context, items []rsaItem) ([][]byte, error) {
	results := make([][]byte, 0, len(items))
	var failed []montgomery.ItemError
	for len(results) < len(items) {
		first, start := len(results), time.Now()
		step := items[first:min(first+p.step, len(items))]
		some, err := p.op(ctx, step)
		if batch, ok := errors.AsType[*montgomery.BatchError](err); ok {
			for _, f := range batch.Items {
				failed = append(failed, montgomery.ItemError{Index: first + f.Index, Err: f.Err})
			}
		} else if err != nil {
			return nil, err
		}
		results = append(results, some...)
		for _, item := range step {
			p.done += int64(item.length)
		}
		p.s.console.progress(p.done, p.s.in.size)
		if len(step) == p.step && time.Since(start) < 200*time.Millisecond {
			p.step *= 4
		}
	}
	if failed != nil {
		return results, &montgomery.BatchError{Items: failed}
	}
	return results, nil
}

// runOne writes the result of a single item as it is.
func runOne(ctx context.Context, s *session, op rsaOperation, item rsaItem) error {
	results, err := op(ctx, []rsaItem{item})
	if failure, ok := errors.AsType[*montgomery.ItemError](err); ok {
		return failure.Err
	} else if err != nil {
		return err
	}
	_, err = s.out.Write(results[0])
	return err
}

func refuseTerminal(s *session) error {
	if s.toTerminal {
		return withHint(usagef("--binary does not write to a terminal"), "name a file with -o")
	}
	return nil
}

// readSmall reads an input that can be no longer than the key.
func readSmall(in *input, key rsaKey) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, int64(key.public.Size())+1))
	if err == nil && len(data) > key.public.Size() {
		err = fmt.Errorf("%s is longer than the key's %d bytes, and --binary takes it as one item", in.name, key.public.Size())
		return nil, blameHex(data, err)
	}
	return data, err
}

// checkBlockLength explains what the library would only refuse. A block may be
// short by up to slack bytes.
func checkBlockLength(what string, block []byte, key rsaKey, slack int) error {
	size := key.public.Size()
	if len(block) <= size && len(block) >= size-slack {
		return nil
	}
	return withHint(fmt.Errorf("a %s of %d bytes, where this key's have %d", what, len(block), size),
		"check the key, and that base64 is not wrapped over several lines: use 'base64 -w0' or 'openssl base64 -A'")
}

// startsBinary tells blocks of size bytes from text. Of a block's bytes about 62%
// are outside printable ASCII. The chance of under 25% among 128 is below 2^-50.
func startsBinary(in *bufio.Reader, size int) bool {
	start, _ := in.Peek(size) // a failure comes again with the next read
	start, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), start)
	odd := 0
	for _, b := range start {
		if b > '~' || b < ' ' && b != 0 && b != '\t' && b != '\n' && b != '\r' {
			odd++
		}
	}
	return len(start) >= 32 && 4*odd > len(start)
}

// rawBlocks gives binary blocks as if they were lines.
type rawBlocks struct {
	in          io.Reader
	size, count int
}

func (r *rawBlocks) Read() ([]rows.Line, error) {
	block := make([]byte, r.size)
	n, err := io.ReadFull(r.in, block)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	r.count++
	return []rows.Line{{Number: r.count, Text: block[:n]}}, nil
}

// hintIfAllFailed prints a hint for the case in which the fault is likely in the
// flags rather than in the items, none of which had a hint of its own.
func hintIfAllFailed(s *session, hint string) {
	if s.failed > 0 && s.failed == s.items && len(s.hinted) == 0 {
		fmt.Fprintf(s.console, "hint: %s\n", hint)
	}
}
