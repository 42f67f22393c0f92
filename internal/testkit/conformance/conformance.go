// Package conformance is the one suite that every back end and strategy must
// pass. It sees an engine only through the public API.
package conformance

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

// Options fits the suite to what an engine can serve, and can afford. Whatever
// they rule out is left out, and causes no skip. The zero value asks for all but
// the secret operation.
type Options struct {
	// Sizes lists the entries of [batch.SizeClasses] to exercise, each from its
	// shortest modulus to its longest. No odd modulus falls in another class, so
	// those of up to 256 bits need 256 listed. Nil means every class.
	Sizes []int
	// AllClasses lets moduli fall in classes that are not listed: just outside
	// each listed one, tiny ones, and the public vectors'. None is ever longer
	// than the largest of Sizes.
	AllClasses bool
	// MinModulusBits and MaxModulusBits bound the odd moduli, unless zero.
	MinModulusBits, MaxModulusBits int
	// MaxExponentBits bounds the exponents, unless zero. Even so most are short:
	// one batch a class has full-length ones, and none above 4096 bits.
	MaxExponentBits int
	// Items is about how many a batch has, and fewer above 4096 bits. Zero means 37.
	Items int
	// Secret runs ModExpSecret as well.
	Secret bool
}

// Run takes an engine with the default limits. It compares the results with those of
// GMP, or of math/big where there is no GMP, and with the public vectors in the
// folder MONTGPU_VECTORS.
// It calls the engine from several goroutines, and returns when all have ended.
func Run(t *testing.T, e *montgomery.Engine, o Options) {
	t.Helper()
	o.run(t, e, Options.parts, Options.publicVectors)
}

// RunGCDs is Run for ModInverse, GCD and Jacobi, which no strategy changes.
func RunGCDs(t *testing.T, e *montgomery.Engine, o Options) {
	t.Helper()
	o.run(t, e, Options.gcdParts, Options.publicInverses)
}

func (o Options) run(t *testing.T, e *montgomery.Engine, parts func(Options) []part, public func(o Options, folder string) ([]trial, error)) {
	t.Helper()
	o, err := o.resolve()
	if err != nil {
		t.Fatal(err)
	}
	t.Run("gmp", func(t *testing.T) {
		_, err := bigref.GMP()
		need.Or(t, "gmp", err)
	})
	checkAll := func(t *testing.T, trials []trial) {
		for _, tr := range trials {
			if err := tr.check(t.Context(), e); err != nil {
				t.Error(err)
			}
		}
	}
	t.Run("generated", func(t *testing.T) {
		for _, p := range parts(o) {
			t.Run(p.name, func(t *testing.T) {
				t.Parallel()
				checkAll(t, p.trials())
			})
		}
	})
	t.Run("vectors", func(t *testing.T) {
		folder := os.Getenv("MONTGPU_VECTORS")
		if folder == "" {
			need.Or(t, "vectors", errors.New("MONTGPU_VECTORS is not set"))
		}
		trials, err := public(o, folder)
		if err != nil {
			t.Fatal(err)
		}
		checkAll(t, trials)
	})
}

// resolve fills in the defaults, and leaves in Sizes the classes that can be
// served, in order.
func (o Options) resolve() (Options, error) {
	if o.Sizes == nil {
		o.Sizes = batch.SizeClasses
	}
	if slices.ContainsFunc(o.Sizes, func(size int) bool { return !slices.Contains(batch.SizeClasses, size) }) {
		return o, errors.New("conformance: Sizes must be among batch.SizeClasses")
	}
	o.Items = cmp.Or(o.Items, 37)
	o.MaxExponentBits = cmp.Or(o.MaxExponentBits, batch.MaxOperandBits)
	o.MaxModulusBits = cmp.Or(o.MaxModulusBits, batch.MaxModulusBits)
	o.Sizes = slices.DeleteFunc(slices.Sorted(slices.Values(o.Sizes)), func(size int) bool {
		return size < o.MinModulusBits || size > o.MaxModulusBits
	})
	if len(o.Sizes) == 0 {
		return o, errors.New("conformance: the options leave no size to test")
	}
	return o, nil
}

// serves reports whether the options allow an odd modulus of this length.
func (o Options) serves(bits int) bool {
	if bits < max(o.MinModulusBits, 1) || bits > slices.Max(o.Sizes) {
		return false
	}
	class, _ := slices.BinarySearch(batch.SizeClasses, bits)
	return o.AllClasses || slices.Contains(o.Sizes, batch.SizeClasses[class])
}
