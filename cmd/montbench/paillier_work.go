package main

import (
	"context"
	crand "crypto/rand"
	"errors"
	"math/big"
	"math/rand/v2"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

// paillierDistinct is how many ciphertexts are made as input. A longer array repeats them, which saves no work.
const paillierDistinct = 31

// paillierValue returns input i. It is a multiple of 1/16, so that sums of them are exact.
func paillierValue(i int) float64 { return float64(i%paillierDistinct-paillierDistinct/2) / 16 }

// mantissaBits is the bits after the point of a float's plaintext.
const mantissaBits = -4 * paillier.DefaultExponent

func toMantissa(value float64) *big.Int {
	m, _ := new(big.Float).SetMantExp(big.NewFloat(value), mantissaBits).Int(nil)
	return m
}

func fromMantissa(m *big.Int) float64 {
	value, _ := new(big.Float).SetMantExp(new(big.Float).SetInt(m), -mantissaBits).Float64()
	return value
}

func encryptFloat(k bigref.Paillier, value float64) *big.Int {
	r, _ := crand.Int(crand.Reader, k.N) // it never fails
	return k.Encrypt(toMantissa(value), r)
}

// paillierKey is a fresh key, with the ciphertexts of the distinct inputs.
type paillierKey struct {
	bigref.Paillier
	inputs []*big.Int
}

func newPaillierKey(ctx context.Context, host *montgomery.Engine, bits int) (*paillierKey, error) {
	private, err := paillier.GenerateKey(ctx, host, nil, bits)
	if err != nil {
		return nil, err
	}
	p, q, err := private.Primes()
	if err != nil {
		return nil, err
	}
	k := &paillierKey{Paillier: bigref.Best().Paillier(p, q)}
	k.inputs, err = onAllCores(ctx, paillierDistinct, func(i int) *big.Int { return encryptFloat(k.Paillier, paillierValue(i)) })
	return k, err
}

func (k *paillierKey) input(i int) *big.Int { return k.inputs[i%paillierDistinct] }

// paillierArrays makes the work on arrays of n inputs. Its results are plaintexts, which the oracle decrypts.
type paillierArrays struct {
	*paillierKey
	*opsInput
}

// residentInputs is the key on an engine, with the array for each shift.
type residentInputs struct {
	*paillier.PrivateKey
	arrays [2]*paillier.Array
}

// onEngine puts the key and the inputs on an engine, for a step.
func (a paillierArrays) onEngine(step func(*residentInputs) opsStep) func(context.Context, *montgomery.Engine) (opsStep, error) {
	return func(ctx context.Context, e *montgomery.Engine) (opsStep, error) {
		private, err := paillier.NewPrivateKey(ctx, e, a.P, a.Q)
		if err != nil {
			return opsStep{}, err
		}
		in := &residentInputs{PrivateKey: private}
		s := step(in)
		s.close = func() error { return errors.Join(private.Close(), private.Public().Close()) }

		packed := newPacked(paillierDistinct, len(a.Square.Bytes()))
		for i, c := range a.inputs {
			c.FillBytes(packed.At(i))
		}
		distinct, err := private.Public().Import(ctx, packed, paillier.Encoding{Kind: paillier.Float, Exponent: paillier.DefaultExponent})
		indices := tabulate(a.n+1, func(i int) int { return i % paillierDistinct })
		for shift := 0; shift < len(in.arrays) && err == nil; shift++ {
			in.arrays[shift], err = distinct.Gather(ctx, indices[shift:][:a.n])
		}
		return s, err
	}
}

// leavingArray times a call whose results stay resident. They are freed after their check.
func (a paillierArrays) leavingArray(run func(ctx context.Context, in *residentInputs, shift int) (*paillier.Array, error)) func(context.Context, *montgomery.Engine) (opsStep, error) {
	return a.onEngine(func(in *residentInputs) opsStep {
		var last *paillier.Array
		return opsStep{
			run: func(ctx context.Context, shift int) (err error) {
				last, err = run(ctx, in, shift)
				return err
			},
			results: func(indices []int) ([]*big.Int, error) {
				defer last.Close()
				sample, err := last.Gather(context.Background(), indices)
				if err != nil {
					return nil, err
				}
				defer sample.Close()
				c, err := sample.Ciphertexts(context.Background(), paillier.Export{KeepRandomness: true})
				return tabulate(c.Len(), func(i int) *big.Int { return a.decryptOne(number(c, i)) }), err
			},
		}
	})
}

func (a paillierArrays) decryptOne(c *big.Int) *big.Int {
	return a.oracle.Paillier(a.P, a.Q).Decrypt(c)
}

func wantInput(_ bigref.Oracle, shift, i int) *big.Int { return toMantissa(paillierValue(shift + i)) }

func (a paillierArrays) encrypt() opsWork {
	values := tabulate(a.n+1, paillierValue)
	return opsWork{
		results: a.n, want: wantInput,
		onEngine: a.leavingArray(func(ctx context.Context, in *residentInputs, shift int) (*paillier.Array, error) {
			return in.Public().Encrypt(ctx, nil, paillier.Floats(values[shift:][:a.n]))
		}),
		byLibrary: func(library bigref.Oracle) opsStep {
			key := library.Paillier(a.P, a.Q)
			return returning(func(ctx context.Context, shift int) ([]*big.Int, error) {
				return onAllCores(ctx, a.n, func(i int) *big.Int { return encryptFloat(key, values[shift+i]) })
			}, a.decryptOne)
		},
	}
}

func (a paillierArrays) encryptByCRT() opsWork {
	w, values := a.encrypt(), tabulate(a.n+1, paillierValue)
	w.onEngine = a.leavingArray(func(ctx context.Context, in *residentInputs, shift int) (*paillier.Array, error) {
		return in.Encrypt(ctx, nil, paillier.Floats(values[shift:][:a.n]))
	})
	return w
}

func (a paillierArrays) decrypt() opsWork {
	return opsWork{
		results: a.n, want: wantInput,
		onEngine: a.onEngine(func(in *residentInputs) opsStep {
			return returning(func(ctx context.Context, shift int) ([]float64, error) {
				return in.DecryptFloats(ctx, in.arrays[shift])
			}, toMantissa)
		}),
		byLibrary: func(library bigref.Oracle) opsStep {
			key := library.Paillier(a.P, a.Q)
			return returning(func(ctx context.Context, shift int) ([]float64, error) {
				return onAllCores(ctx, a.n, func(i int) float64 { return fromMantissa(key.Decrypt(a.input(shift + i))) })
			}, toMantissa)
		},
	}
}

// features returns a seeded label and a matrix's entry for each feature of each input.
func (a paillierArrays) features() (labels []int, entries []int32) {
	random := rand.New(rand.NewPCG(1, 2))
	for range a.n * paillierFeatures {
		labels = append(labels, random.IntN(paillierBins))
		entries = append(entries, int32(random.Uint32()))
	}
	return labels, entries
}

// weightedSum returns the plaintext of the sum of weight(i) times input i.
func (a paillierArrays) weightedSum(shift int, weight func(i int) int64) *big.Int {
	var weights [paillierDistinct]int64
	for i := range a.n {
		weights[(shift+i)%paillierDistinct] += weight(i)
	}
	sum := new(big.Int)
	for i, w := range weights {
		term := toMantissa(paillierValue(i))
		sum.Add(sum, term.Mul(term, big.NewInt(w)))
	}
	return sum
}

func (a paillierArrays) histogram() opsWork {
	labels, _ := a.features()
	return opsWork{
		results: paillierFeatures * paillierBins,
		want: func(_ bigref.Oracle, shift, bin int) *big.Int {
			return a.weightedSum(shift, func(i int) int64 {
				if labels[i*paillierFeatures+bin/paillierBins] == bin%paillierBins {
					return 1
				}
				return 0
			})
		},
		onEngine: a.leavingArray(func(ctx context.Context, in *residentInputs, shift int) (*paillier.Array, error) {
			return in.arrays[shift].SumByGroup(ctx, montgomery.Groups{Labels: labels, Columns: paillierFeatures, Count: paillierBins})
		}),
		byLibrary: func(library bigref.Oracle) opsStep {
			return returning(func(ctx context.Context, shift int) ([]*big.Int, error) {
				return a.libraryHistogram(ctx, library, labels, shift)
			}, a.decryptOne)
		},
	}
}

// libraryHistogram sorts the rows into bins first, as the engine does, so that each label is read once.
func (a paillierArrays) libraryHistogram(ctx context.Context, library bigref.Oracle, labels []int, shift int) ([]*big.Int, error) {
	bins, err := onAllCores(ctx, paillierFeatures, func(feature int) (rows [paillierBins][]int) {
		for i := range a.n {
			bin := labels[i*paillierFeatures+feature]
			rows[bin] = append(rows[bin], i)
		}
		return rows
	})
	if err != nil {
		return nil, err
	}
	return onAllCores(ctx, paillierFeatures*paillierBins, func(bin int) *big.Int {
		sum := big.NewInt(1)
		for _, i := range bins[bin/paillierBins][bin%paillierBins] {
			sum = library.ModMul(sum, a.input(shift+i), a.Square)
		}
		return sum
	})
}

func (a paillierArrays) matrix() opsWork {
	_, entries := a.features()
	return opsWork{
		results: paillierFeatures,
		want: func(_ bigref.Oracle, shift, row int) *big.Int {
			return a.weightedSum(shift, func(i int) int64 { return int64(entries[row*a.n+i]) })
		},
		onEngine: a.leavingArray(func(ctx context.Context, in *residentInputs, shift int) (*paillier.Array, error) {
			return in.arrays[shift].MulMatrix(ctx, paillier.Ints(entries), paillierFeatures)
		}),
		byLibrary: func(library bigref.Oracle) opsStep {
			return returning(func(ctx context.Context, shift int) ([]*big.Int, error) {
				return a.libraryMatrix(ctx, library, entries, shift)
			}, a.decryptOne)
		},
	}
}

// libraryMatrix takes a column at a time, so that each ciphertext is inverted once.
func (a paillierArrays) libraryMatrix(ctx context.Context, library bigref.Oracle, entries []int32, shift int) ([]*big.Int, error) {
	terms, err := onAllCores(ctx, a.n, func(i int) (column [paillierFeatures]*big.Int) {
		inverse := library.ModInverse(a.input(shift+i), a.Square)
		for row := range column {
			base, entry := a.input(shift+i), big.NewInt(int64(entries[row*a.n+i]))
			if entry.Sign() < 0 {
				base = inverse
			}
			column[row] = library.ModExp(base, entry.Abs(entry), a.Square)
		}
		return column
	})
	if err != nil {
		return nil, err
	}
	return onAllCores(ctx, paillierFeatures, func(row int) *big.Int {
		sum := big.NewInt(1)
		for i := range terms {
			sum = library.ModMul(sum, terms[i][row], a.Square)
		}
		return sum
	})
}
