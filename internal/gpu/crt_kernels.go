package gpu

import (
	"bytes"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/kernels"
)

// crtFunctions are those of kernels/crt.cu.
type crtFunctions struct{ combine, confirm cuda.Function }

// column is numbers of `width` bytes, one after another on the GPU.
type column struct {
	at    cuda.Ptr
	width int
}

func crtLaunch(f cuda.Function, n int, args ...uint64) cuda.Launch {
	return cuda.Launch{Function: f, Blocks: ceilDiv(n, kernels.CRT.Threads), Threads: kernels.CRT.Threads, Args: args}
}

// combining applies a map, of which the GPU has a copy, to n items. An item's
// input is a number from each of `terms` columns that lie `spacing` bytes apart.
func (f crtFunctions) combining(m *nat.LinearMap, copied cuda.Ptr, n int, out, in column, terms, spacing int) cuda.Launch {
	return crtLaunch(f.combine, n, uint64(out.at), uint64(in.at), uint64(copied), uint64(n), uint64(m.Outputs),
		uint64(out.width/8), uint64(in.width/8), uint64(terms), uint64(m.Inputs/terms), uint64(spacing/8))
}

// confirming replaces each of n powers by its root if it is the wanted one, and otherwise by all ones.
func (f crtFunctions) confirming(n int, powers column, wanted, roots cuda.Ptr) cuda.Launch {
	return crtLaunch(f.confirm, n, uint64(powers.at), uint64(wanted), uint64(roots), uint64(n), uint64(powers.width/8))
}

func (c *card) loadCRT() (f crtFunctions, err error) {
	if f.combine, err = c.function(kernels.CRT, "combine"); err != nil {
		return f, err
	}
	if f.confirm, err = c.function(kernels.CRT, "confirm"); err != nil {
		return f, err
	}
	return f, c.testCRT(f)
}

// testCRT reduces two numbers, and has the residues confirmed: the first with
// the power that is wanted, and the second with one that is a bit out.
func (c *card) testCRT(f crtFunctions) error {
	const (
		width                               = 32
		in, wanted, powers, roots, mapWords = 0, 4 * width, 6 * width, 8 * width, 10 * width
	)
	power := func(x, y int64) *big.Int { return new(big.Int).Exp(big.NewInt(x), big.NewInt(y), nil) }
	m, x := power(3, 161), power(7, 182) // 256 and 511 bits, with no pattern
	reduce := nat.NewLinearMap(m, nat.Term{Weight: big.NewInt(1), Words: 2 * width / 8})
	want := new(big.Int).Mod(x, m).FillBytes(make([]byte, width))
	slices.Reverse(want)
	want = append(want, bytes.Repeat([]byte{0xff}, width)...)

	l, err := c.bulk.borrow(context.Background())
	if err != nil {
		return err
	}
	defer c.bulk.giveBack(l)
	size := mapWords + 8*len(reduce.Words)
	if err := l.reserve(size, size, max(size, c.bulk.room)); err != nil {
		return err
	}
	clear(l.staging[:size])
	for i := range 2 {
		copy(slot(l.staging, in, 2*width, i), x.Bits())
	}
	l.staging[roots-1] = 0x80
	packMap(l.staging[mapWords:], &reduce)

	q := &sequence{lane: l}
	q.upload(size)
	q.launch(f.combining(&reduce, l.memory+mapWords, 2, column{l.memory + roots, width}, column{l.memory + in, 2 * width}, 1, 0))
	q.launch(f.confirming(2, column{l.memory + powers, width}, l.memory+wanted, l.memory+roots))
	q.download(powers, roots)
	if q.wait(0); q.err != nil {
		return l.abandon(q.err, false)
	}
	if !bytes.Equal(l.staging[powers:roots], want) {
		return &device.Fault{Device: c.Ordinal, Kind: device.ErrSelfTest, Cause: fmt.Errorf("%s on %s", kernels.CRT.Name, c.Name)}
	}
	return nil
}
