package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/montgomery"
)

// form is a way to hand a batch to the engine.
type form struct {
	name           string
	packed, secret bool
	// padding widens x, y, m and dst by so many bytes more than they need.
	padding [4]int
	// over names the operand that is also the destination, if it has a number
	// for each item.
	over string
}

var (
	onInts      = form{name: "big.Int"}
	packed      = form{name: "packed", packed: true}
	packedWide  = form{name: "packed wide", packed: true, padding: [4]int{3, 9, 1, 6}}
	packedOverX = form{name: "packed over x", packed: true, over: "x"}
	packedOverY = form{name: "packed over y", packed: true, over: "y"}
	packedOverM = form{name: "packed over m", packed: true, over: "m", padding: [4]int{2: 2}}

	// A secret's widths are its lengths, so y and m are never padded.
	secret      = form{name: "secret", packed: true, secret: true}
	secretWide  = form{name: "secret wide", packed: true, secret: true, padding: [4]int{0: 5, 3: 3}}
	secretOverX = form{name: "secret over x", packed: true, secret: true, over: "x"}
	secretOverM = form{name: "secret over m", packed: true, secret: true, over: "m"}

	packedForms = []form{packed, packedOverX, packedWide, packedOverY, packedOverM}
	secretForms = []form{secret, secretOverX, secretWide, secretOverM}
)

var errInputChanged = errors.New("an input was changed")

// callOnInts returns the engine's results and error, and any fault in how it
// treated the caller's memory.
func callOnInts(ctx context.Context, e engine, tr trial) (results []*big.Int, callErr, fault error) {
	x, y, m := clone(tr.x), clone(tr.y), clone(tr.m)
	got, callErr := runOnInts(ctx, e, tr.op, x, y, m)

	// A result is the caller's to change and to grow, so writing all the room
	// that it has must reach neither an input nor a later result.
	for _, z := range got {
		results = append(results, clone([]*big.Int{z})...)
		if z != nil {
			room := z.Bits()[:cap(z.Bits())]
			for i := range room {
				room[i] = ^room[i]
			}
		}
	}
	if !slices.EqualFunc(slices.Concat(x, y, m), slices.Concat(tr.x, tr.y, tr.m), same) {
		fault = fmt.Errorf("%w, or shares memory with a result", errInputChanged)
	}
	return results, callErr, fault
}

func clone(numbers []*big.Int) []*big.Int {
	copies := make([]*big.Int, len(numbers))
	for i, z := range numbers {
		if z != nil {
			copies[i] = new(big.Int).Set(z)
		}
	}
	return copies
}

// callOnPacked is callOnInts for the packed forms.
func (f form) callOnPacked(ctx context.Context, e engine, tr trial) (results []*big.Int, callErr, fault error) {
	op := tr.op
	if f.secret {
		op = batch.ModExpSecret
	}
	n, modulusWidth := max(len(tr.x), len(tr.y), len(tr.m)), width(tr.m)+f.padding[2]
	if op == batch.GCD {
		modulusWidth = max(modulusWidth, width(tr.x)+f.padding[0])
	}
	dst := newBuffer(n, modulusWidth+f.padding[3])
	var operands [3]buffer
	for i, numbers := range [][]*big.Int{tr.x, tr.y, tr.m} {
		w, isDst := width(numbers)+f.padding[i], f.over == "xym"[i:i+1] && len(numbers) == n
		if isDst {
			w = max(w, modulusWidth)
		}
		operands[i] = newBuffer(len(numbers), w)
		for k, z := range numbers {
			z.FillBytes(operands[i].At(k))
		}
		if isDst {
			dst = operands[i]
		}
	}
	var before [3][]byte
	for i, operand := range operands {
		before[i] = bytes.Clone(operand.whole)
	}

	callErr = runOnPacked(ctx, e, op, dst.Packed, operands[0].Packed, operands[1].Packed, operands[2].Packed)

	for i, operand := range operands {
		if &operand.whole[0] != &dst.whole[0] && !bytes.Equal(operand.whole, before[i]) {
			return nil, callErr, errInputChanged
		}
	}
	if !dst.fenced() {
		return nil, callErr, errors.New("bytes outside dst were written")
	}
	for i := range n {
		results = append(results, new(big.Int).SetBytes(dst.At(i)))
	}
	return results, callErr, nil
}

func width(numbers []*big.Int) int {
	w := 1
	for _, z := range numbers {
		w = max(w, (z.BitLen()+7)/8)
	}
	return w
}

// guard lies on both sides of a buffer, and leaves its data unaligned.
var guard = bytes.Repeat([]byte{0xa5}, 9)

// buffer is a Packed that starts out dirty, between two guards.
type buffer struct {
	montgomery.Packed
	whole []byte
}

func newBuffer(count, width int) buffer {
	whole := bytes.Repeat(guard[:1], count*width+2*len(guard))
	return buffer{montgomery.Packed{Data: whole[len(guard) : len(whole)-len(guard)], Width: width}, whole}
}

func (b buffer) fenced() bool {
	return bytes.HasPrefix(b.whole, guard) && bytes.HasSuffix(b.whole, guard)
}
