package conformance

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/montgomery"
)

// engine is what the suite calls, so that its own tests can hand it a wrong one.
type engine interface {
	ModMul(ctx context.Context, x, y, m []*big.Int) ([]*big.Int, error)
	ModExp(ctx context.Context, x, y, m []*big.Int) ([]*big.Int, error)
	ModMulPacked(ctx context.Context, dst, x, y, m montgomery.Packed) error
	ModExpPacked(ctx context.Context, dst, x, y, m montgomery.Packed) error
	ModExpSecret(ctx context.Context, dst, x, y, m montgomery.Packed) error
	ModInverse(ctx context.Context, x, m []*big.Int) ([]*big.Int, error)
	GCD(ctx context.Context, x, y []*big.Int) ([]*big.Int, error)
	Jacobi(ctx context.Context, x, m []*big.Int) ([]int, error)
	ModInversePacked(ctx context.Context, dst, x, m montgomery.Packed) error
	GCDPacked(ctx context.Context, dst, x, y montgomery.Packed) error
	JacobiPacked(ctx context.Context, dst []int8, x, m montgomery.Packed) error
}

// trial is one batch, and the forms in which the engine is given it.
type trial struct {
	name    string
	op      batch.Op // not ModExpSecret. Those that find a GCD ignore y
	x, y, m []*big.Int
	forms   []form
	// want holds published answers. If it is nil, the oracle gives them.
	want []*big.Int
	// causes says why each bad item must fail.
	causes map[int]error
}

func (tr *trial) add(x, y, m *big.Int) {
	tr.x, tr.y, tr.m = append(tr.x, x), append(tr.y, y), append(tr.m, m)
}

func (tr *trial) addBad(cause error, x, y, m *big.Int) {
	if tr.causes == nil {
		tr.causes = map[int]error{}
	}
	tr.causes[len(tr.x)] = cause
	tr.add(x, y, m)
}

// check returns the first fault that each form shows.
func (tr trial) check(ctx context.Context, e engine) error {
	want, err := tr.answers(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", tr.name, err)
	}
	var faults []error
	for _, f := range tr.forms {
		if err := tr.checkForm(ctx, e, f, want); err != nil {
			faults = append(faults, fmt.Errorf("%s, %s, %s, %d items: %w", tr.name, tr.op, f.name, len(want), err))
		}
	}
	return errors.Join(faults...)
}

// answers returns each item's result, which is nil for a bad item.
func (tr trial) answers(ctx context.Context) ([]*big.Int, error) {
	if tr.want != nil {
		return tr.want, nil
	}
	y := slices.Clone(tr.y)
	for i := range tr.causes {
		y[i] = nil
	}
	return oracleOf(tr.op).Batch(ctx, tr.x, y, tr.m)
}

func (tr trial) checkForm(ctx context.Context, e engine, f form, want []*big.Int) error {
	call := callOnInts
	if f.packed {
		call = f.callOnPacked
	}
	got, callErr, fault := call(ctx, e, tr)
	if fault != nil {
		return fault
	}
	if err := tr.checkFailures(callErr); err != nil {
		return err
	}
	if len(got) != len(want) {
		return fmt.Errorf("%d results came back", len(got))
	}
	var wrong []int
	for i, w := range want {
		if w == nil && f.packed {
			w = new(big.Int)
		}
		if !same(got[i], w) {
			wrong = append(wrong, i)
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	i := wrong[0]
	return fmt.Errorf("%d results are wrong, first those of items %v\n   x = %s\n   y = %s\n   m = %s\n got = %s\nwant = %s",
		len(wrong), wrong[:min(len(wrong), 8)],
		show(tr.x[i%len(tr.x)]), show(tr.y[i%len(tr.y)]), show(tr.m[i%len(tr.m)]), show(got[i]), show(want[i]))
}

// checkFailures checks that a call's error lists exactly the bad items, in order.
func (tr trial) checkFailures(err error) error {
	if len(tr.causes) == 0 {
		return err
	}
	failed, ok := errors.AsType[*montgomery.BatchError](err)
	if !ok || len(failed.Items) != len(tr.causes) {
		return errors.Join(fmt.Errorf("no BatchError lists the %d bad items", len(tr.causes)), err)
	}
	last := -1
	for _, item := range failed.Items {
		cause, bad := tr.causes[item.Index]
		if !bad || item.Index <= last || !errors.Is(item.Err, cause) || !errors.Is(err, cause) {
			return fmt.Errorf("item %d is out of order, or should not fail with: %w", item.Index, item.Err)
		}
		last = item.Index
	}
	return nil
}

func same(a, b *big.Int) bool { return a == b || a != nil && b != nil && a.Cmp(b) == 0 }

// show abbreviates a number. The seeds are fixed, so a rerun has the rest.
func show(z *big.Int) string {
	if z == nil {
		return "nil"
	}
	text := fmt.Sprintf("%#x", z)
	if len(text) > 140 {
		text = text[:66] + "..." + text[len(text)-64:]
	}
	return fmt.Sprintf("%s (%d bits)", text, z.BitLen())
}
