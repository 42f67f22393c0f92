package main

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

const (
	// paillierFeatures is the columns of a histogram, and the rows of a matrix.
	paillierFeatures = 20
	paillierBins     = 32
)

// paillierOp is a panel of montbench paillier.
type paillierOp struct {
	name, about string
	// itemsInRow is what each ciphertext of the array counts for.
	itemsInRow int
	// These are the default lengths of the array for each thread. With only a few items each,
	// the threads would spend much of a run waiting for the last of them.
	cpuRows, libraryRows int

	byEngine, byLibrary func(*paillierRun, context.Context) (paillierResult, error)
	// want returns result i as a multiple of paillierUnit.
	want func(r *paillierRun, i int) int64
}

var paillierOps = []paillierOp{
	{
		name: "encrypt", about: "floats from host memory, randomness included; results resident",
		itemsInRow: 1, cpuRows: 64, libraryRows: 8,
		byEngine: (*paillierRun).encrypt, byLibrary: (*paillierRun).libraryEncrypt, want: (*paillierRun).units,
	},
	{
		name: "decrypt", about: "resident ciphertexts to floats in host memory",
		itemsInRow: 1, cpuRows: 128, libraryRows: 16,
		byEngine: (*paillierRun).decrypt, byLibrary: (*paillierRun).libraryDecrypt, want: (*paillierRun).units,
	},
	{
		name: "histogram", about: "sums by 32 bins for each of 20 features; an item is a ciphertext added",
		itemsInRow: paillierFeatures, cpuRows: 2048, libraryRows: 1024,
		byEngine: (*paillierRun).histogram, byLibrary: (*paillierRun).libraryHistogram, want: (*paillierRun).binUnits,
	},
	{
		name: "matrix", about: "20 rows of signed 32-bit integers times the array; an item is a term",
		itemsInRow: paillierFeatures, cpuRows: 512, libraryRows: 32,
		byEngine: (*paillierRun).multiply, byLibrary: (*paillierRun).libraryMultiply, want: (*paillierRun).productUnits,
	},
}

// paillierResult has the results of a run in one of three forms.
type paillierResult struct {
	array       *paillier.Array
	ciphertexts []*big.Int
	values      []float64
}

// paillierRun is one row's work. Runs take turns at two inputs, which are shifted by one
// against each other, so that what an earlier run left behind fails the check.
type paillierRun struct {
	*contender
	op   paillierOp
	key  *paillierKey
	rows int

	values  []float64
	labels  []int
	matrix  []int32
	private *paillier.PrivateKey
	arrays  [2]*paillier.Array

	shift  int
	result paillierResult
	err    error
}

func (r *paillierRun) prepare(ctx context.Context) (err error) {
	random := rand.New(rand.NewPCG(1, 2))
	for range r.rows * r.op.itemsInRow {
		r.labels = append(r.labels, random.IntN(paillierBins))
		r.matrix = append(r.matrix, int32(random.Uint32()))
	}
	indices := make([]int, r.rows+1)
	for i := range indices {
		indices[i] = i % paillierDistinct
		r.values = append(r.values, paillierUnit*float64(paillierUnits(i)))
	}
	if r.engine == nil {
		return nil
	}

	if r.private, err = paillier.NewPrivateKey(ctx, r.engine, r.key.halves[0].prime, r.key.halves[1].prime); err != nil {
		return err
	}
	packed := montgomery.Packed{Width: len(r.key.square.Bytes())}
	for _, c := range r.key.inputs {
		packed.Data = append(packed.Data, c.FillBytes(make([]byte, packed.Width))...)
	}
	distinct, err := r.private.Public().Import(ctx, packed, paillier.Encoding{Kind: paillier.Float, Exponent: paillier.DefaultExponent})
	if err != nil {
		return err
	}
	for shift := range r.arrays {
		if r.arrays[shift], err = distinct.Gather(ctx, indices[shift:][:r.rows]); err != nil {
			return err
		}
	}
	return nil
}

func (r *paillierRun) close() error {
	if r.private == nil {
		return nil
	}
	return errors.Join(r.private.Close(), r.private.Public().Close())
}

func (r *paillierRun) once(ctx context.Context) error {
	run := r.op.byEngine
	if r.engine == nil {
		run = r.op.byLibrary
	}
	r.shift = 1 - r.shift
	r.result, r.err = run(r, ctx)
	return r.err
}

// check decrypts some results with a library other than the one that is timed.
func (r *paillierRun) check() (int, error) {
	ctx, result := context.Background(), r.result
	defer result.array.Close()
	oracle := bigref.Best()
	if r.name == "gmp" {
		oracle = bigref.Big()
	}
	count := max(len(result.values), len(result.ciphertexts))
	if result.array != nil {
		count = result.array.Len()
	}
	sample := []int{0, count - 1, rand.IntN(count), rand.IntN(count)}
	_, err := onAllCores(len(sample), func(k int) (float64, error) {
		got, err := result.value(ctx, r.key, oracle, sample[k])
		if err == nil && got != paillierUnit*float64(r.op.want(r, sample[k])) {
			err = fmt.Errorf("result %d is wrong", sample[k])
		}
		return got, err
	})(ctx)
	return len(sample), err
}

func (r paillierResult) value(ctx context.Context, key *paillierKey, oracle bigref.Oracle, i int) (float64, error) {
	switch {
	case r.values != nil:
		return r.values[i], nil
	case r.ciphertexts != nil:
		return key.decrypt(oracle, r.ciphertexts[i]), nil
	}
	item, err := r.array.Gather(ctx, []int{i})
	if err != nil {
		return 0, err
	}
	defer item.Close()
	c, err := item.Ciphertexts(ctx, paillier.Export{KeepRandomness: true})
	return key.decrypt(oracle, new(big.Int).SetBytes(c.Data)), err
}

func (r *paillierRun) units(i int) int64 { return paillierUnits(r.shift + i) }

func (r *paillierRun) input(i int) *big.Int { return r.key.inputs[(r.shift+i)%paillierDistinct] }

func (r *paillierRun) inBin(i, bin int) bool {
	return r.labels[i*paillierFeatures+bin/paillierBins] == bin%paillierBins
}

func (r *paillierRun) binUnits(bin int) (sum int64) {
	for i := range r.rows {
		if r.inBin(i, bin) {
			sum += r.units(i)
		}
	}
	return sum
}

func (r *paillierRun) productUnits(row int) (sum int64) {
	for i, entry := range r.matrix[row*r.rows:][:r.rows] {
		sum += int64(entry) * r.units(i)
	}
	return sum
}

func (r *paillierRun) encrypt(ctx context.Context) (result paillierResult, err error) {
	result.array, err = r.private.Public().Encrypt(ctx, nil, paillier.Floats(r.values[r.shift:][:r.rows]))
	return result, err
}

func (r *paillierRun) decrypt(ctx context.Context) (result paillierResult, err error) {
	result.values, err = r.private.DecryptFloats(ctx, r.arrays[r.shift])
	return result, err
}

func (r *paillierRun) histogram(ctx context.Context) (result paillierResult, err error) {
	result.array, err = r.arrays[r.shift].SumByGroup(ctx, montgomery.Groups{Labels: r.labels, Columns: paillierFeatures, Count: paillierBins})
	return result, err
}

func (r *paillierRun) multiply(ctx context.Context) (result paillierResult, err error) {
	result.array, err = r.arrays[r.shift].MulMatrix(ctx, paillier.Ints(r.matrix), paillierFeatures)
	return result, err
}

func (r *paillierRun) libraryEncrypt(ctx context.Context) (result paillierResult, err error) {
	result.ciphertexts, err = mapOnAllCores(ctx, r.rows, func(i int) *big.Int { return r.key.encrypt(r.library, r.values[r.shift+i]) })
	return result, err
}

func (r *paillierRun) libraryDecrypt(ctx context.Context) (result paillierResult, err error) {
	result.values, err = mapOnAllCores(ctx, r.rows, func(i int) float64 { return r.key.decrypt(r.library, r.input(i)) })
	return result, err
}

// libraryHistogram sorts the rows into bins first, as the engine does, so that each label is read once.
func (r *paillierRun) libraryHistogram(ctx context.Context) (result paillierResult, err error) {
	bins, err := mapOnAllCores(ctx, paillierFeatures, func(feature int) (rows [paillierBins][]int) {
		for i := range r.rows {
			bin := r.labels[i*paillierFeatures+feature]
			rows[bin] = append(rows[bin], i)
		}
		return rows
	})
	if err != nil {
		return result, err
	}
	result.ciphertexts, err = mapOnAllCores(ctx, paillierFeatures*paillierBins, func(bin int) *big.Int {
		sum := big.NewInt(1)
		for _, i := range bins[bin/paillierBins][bin%paillierBins] {
			sum = r.library.ModMul(sum, r.input(i), r.key.square)
		}
		return sum
	})
	return result, err
}

// libraryMultiply takes a column at a time, so that each ciphertext is inverted once.
func (r *paillierRun) libraryMultiply(ctx context.Context) (result paillierResult, err error) {
	square := r.key.square
	terms, err := mapOnAllCores(ctx, r.rows, func(i int) (column [paillierFeatures]*big.Int) {
		inverse := r.library.ModExp(r.input(i), big.NewInt(-1), square)
		for row := range column {
			base, entry := r.input(i), big.NewInt(int64(r.matrix[row*r.rows+i]))
			if entry.Sign() < 0 {
				base = inverse
			}
			column[row] = r.library.ModExp(base, entry.Abs(entry), square)
		}
		return column
	})
	if err != nil {
		return result, err
	}
	result.ciphertexts, err = mapOnAllCores(ctx, paillierFeatures, func(row int) *big.Int {
		sum := big.NewInt(1)
		for i := range terms {
			sum = r.library.ModMul(sum, terms[i][row], square)
		}
		return sum
	})
	return result, err
}

// mapOnAllCores is onAllCores for an f that cannot fail.
func mapOnAllCores[R any](ctx context.Context, count int, f func(i int) R) ([]R, error) {
	return onAllCores(count, func(i int) (R, error) { return f(i), nil })(ctx)
}
