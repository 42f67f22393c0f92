package soak

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"math/big"
	"sync"
	"time"

	"github.com/montgpu/montgpu/montgomery"
)

// mostInCrowd bounds the callers of one crowd.
const mostInCrowd = 64

// member is a caller in a crowd, with one item. Its result is nil if the item must fail.
type member struct {
	run  func(context.Context) (*big.Int, error)
	want func() *big.Int
}

// crowd makes many small calls at once, which an engine may gather into batches. Beside each
// caller that is checked there may be one that soon gives up, and must not fail the others.
func crowd(newMembers func(d *draw, count int) (members []member, bits int)) func(*draw) call {
	return func(d *draw) call {
		members, bits := newMembers(d, d.upTo(min(mostInCrowd, d.limits.items)))
		givesUpAfter := times(len(members), func(int) time.Duration {
			if d.oneIn(4) {
				return 1 + time.Duration(d.Int64N(int64(time.Millisecond)))
			}
			return 0
		})
		run := func(ctx context.Context) (results, error) {
			got, errs, strays := make([]*big.Int, len(members)), make([]error, len(members)), make([]error, len(members))
			var callers sync.WaitGroup
			for i, m := range members {
				callers.Go(func() { got[i], errs[i] = m.run(ctx) })
				if givesUpAfter[i] > 0 {
					callers.Go(func() { strays[i] = m.runBriefly(ctx, givesUpAfter[i]) })
				}
			}
			callers.Wait()
			return asOneCall(got, errs, strays)
		}
		want := func() []*big.Int { return times(len(members), func(i int) *big.Int { return members[i].want() }) }
		return call{shape: describe(len(members), bits), count: len(members), run: run, want: want}
	}
}

// runBriefly returns an error unless the call ran out of time, failed its item, or gave the right result.
func (m member) runBriefly(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	z, err := m.run(ctx)
	switch {
	case err == nil && (m.want() == nil || z.Cmp(m.want()) != 0):
		return errors.New("a caller that was about to give up got a wrong result")
	case err == nil, isItemFailure(err), ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return nil
	}
	return err
}

func isItemFailure(err error) bool {
	_, ok := errors.AsType[*montgomery.BatchError](err)
	return ok
}

// asOneCall joins the outcomes of a crowd's calls, as if they had been the items of one.
func asOneCall(got []*big.Int, errs, strays []error) (results, error) {
	var failed montgomery.BatchError
	for i, err := range errs {
		switch {
		case strays[i] != nil:
			return results{}, strays[i]
		case isItemFailure(err):
			failed.Items = append(failed.Items, montgomery.ItemError{Index: i, Err: err})
		case err != nil:
			return results{}, fmt.Errorf("caller %d: %w", i, err)
		}
	}
	if failed.Items == nil {
		return results{ints: got}, nil
	}
	return results{ints: got}, &failed
}

// only returns the one result of a call.
func only(z []*big.Int, err error) (*big.Int, error) {
	if len(z) == 0 {
		return nil, err
	}
	return z[0], err
}

// powerCallers have moduli of their own or a common one. A few have a long exponent, or an item that must fail.
func powerCallers(d *draw, count int) ([]member, int) {
	e, shape := d.engine.Arithmetic, d.withExponent(montgomery.Shape{ModulusBits: d.size(256, 1024, 2048)}, 256)
	common := d.modulus(shape.ModulusBits)
	return times(count, func(int) member {
		m, y := common, d.numbers.Hard(shape.ExponentBits)
		if d.oneIn(2) {
			m = d.modulus(shape.ModulusBits)
		}
		x := d.numbers.Residue(m)
		switch d.IntN(32) {
		case 0:
			y = d.numbers.Hard(min(4096, d.limits.exponentBits))
		case 1:
			x, y = m, big.NewInt(-1)
		}
		return member{
			run: func(ctx context.Context) (*big.Int, error) {
				return only(e.ModExp(ctx, []*big.Int{x}, []*big.Int{y}, []*big.Int{m}))
			},
			want: sync.OnceValue(func() *big.Int { return d.oracle.ModExp(x, y, m) }),
		}
	}), shape.ModulusBits
}

// secretCallers have operands of one width, and moduli of their own.
func secretCallers(d *draw, count int) ([]member, int) {
	shape := d.withExponent(montgomery.Shape{Operation: montgomery.OpModExpSecret, ModulusBits: d.size(256, 1024, 2048)}, 256)
	packed := func(bits int, z *big.Int) montgomery.Packed { return packAt((bits+7)/8, []*big.Int{z}) }
	return times(count, func(int) member {
		m, y := d.numbers.Modulus(shape.ModulusBits), d.numbers.Hard(shape.ExponentBits)
		x := d.numbers.Residue(m)
		xs, ys, ms := packed(shape.ModulusBits, x), packed(shape.ExponentBits, y), packed(shape.ModulusBits, m)
		return member{
			run: func(ctx context.Context) (*big.Int, error) {
				dst := zeros(1, ms.Width)
				err := d.engine.Arithmetic.ModExpSecret(ctx, dst, xs, ys, ms)
				return new(big.Int).SetBytes(dst.Data), err
			},
			want: sync.OnceValue(func() *big.Int { return d.oracle.ModExp(x, y, m) }),
		}
	}), shape.ModulusBits
}

// rsaCallers sign with a few keys of one size. Each key signs one digest, since crypto/rsa is slow to check more.
func rsaCallers(d *draw, count int) ([]member, int) {
	const keys = 3
	size := d.size(1024, 2048)
	signers := times(min(keys, count), func(index int) member {
		b := d.rsaKey(size, index)
		b.period = 1
		digests, signatures := d.signed(&b)
		return member{
			run: func(ctx context.Context) (*big.Int, error) {
				if b.err != nil {
					return nil, b.err
				}
				blocks, err := b.key.SignPKCS1v15(ctx, digests, crypto.SHA256)
				return only(times(len(blocks), func(i int) *big.Int { return new(big.Int).SetBytes(blocks[i]) }), err)
			},
			want: func() *big.Int { return signatures[0] },
		}
	})
	return repeat(signers, count), size
}
