package conformance

import (
	"fmt"
	"math/big"
	"path/filepath"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/files/answers"
	"github.com/montgpu/montgpu/montgomery"
)

// sharing tries each operand as one number for the whole batch and as one for each
// item, in every combination. With nothing shared it tries every form.
func (k *builder) sharing() {
	for _, op := range bothOps {
		for shared := range 8 {
			tr := trial{op: op}
			k.fill(&tr, k.count(), k.size)
			tr.x[0] = k.Uniform(k.size - 1)
			for i, operand := range []*[]*big.Int{&tr.x, &tr.y, &tr.m} {
				if shared>>i&1 == 1 {
					*operand = (*operand)[:1]
				}
			}
			tr.name = fmt.Sprintf("%d x, %d y and %d m", len(tr.x), len(tr.y), len(tr.m))
			if shared == 0 {
				k.emitAs(tr, slices.Concat([]form{onInts}, packedForms, secretForms)...)
			} else {
				k.emitAs(tr, onInts, packedForms[shared%len(packedForms)], secretForms[shared%len(secretForms)])
			}
		}
	}
}

// counts has batches that end just short of, on and just past the edges of
// vectors, warps and blocks, as far as Items allows.
func (k *builder) counts() {
	for _, n := range []int{2, 7, 8, 9, 17, 31, 32, 33, 65, 127, 129, 257, 1025, 4099} {
		if n > max(4*k.Items, k.Items*k.Items/2) {
			break
		}
		for i, op := range bothOps {
			tr := trial{name: "batch counts", op: op}
			k.fill(&tr, n, k.size)
			if (n/2+i)%2 == 0 {
				tr.m = tr.m[:1]
			}
			k.emit(tr)
		}
	}
}

// paddedExponents has packed exponents at every width up to a few words past their length.
// Some of those are the width at which a back end keeps them, and may copy them in bulk.
func (k *builder) paddedExponents() {
	for _, bits := range []int{9, 100, 150} {
		tr, forms := trial{name: "padded exponents", op: batch.ModExp}, []form{}
		for range 3 {
			tr.add(k.Uniform(k.size-1), k.Uniform(bits), k.Modulus(k.size))
		}
		for padding := 1; padding <= 24 && bits <= k.MaxExponentBits; padding++ {
			if (width(tr.y)+padding)%8 == 0 {
				forms = append(forms, form{name: fmt.Sprint("packed, y padded by ", padding), packed: true, padding: [4]int{1: padding}})
			}
		}
		k.emitAs(tr, forms...)
	}
}

// mixedSizes interleaves every class and even moduli, so that results must find
// their way back from several groups.
func (k *builder) mixedSizes() {
	for _, op := range bothOps {
		tr := trial{name: "mixed sizes", op: op}
		k.fill(&tr, 2*len(k.Sizes)+1, k.Sizes...)
		for i := 2; i < len(tr.m); i += 5 {
			tr.m[i].SetBit(tr.m[i], 0, 0)
		}
		k.emitAs(tr, onInts, packedOverX)
	}
}

// tinyModuli has m = 1, 0^0, and moduli around the first words' ends, with
// exponents that are longer than they are.
func (k *builder) tinyModuli() {
	for _, op := range bothOps {
		tr := trial{name: "tiny moduli", op: op}
		for _, bits := range []int{1, 2, 3, 8, 31, 32, 33, 52, 64, 65} {
			m := k.Modulus(bits)
			tr.add(k.Unreduced(m), k.second(op, m), m)
		}
		for _, item := range [][3]int64{{1, 0, 1}, {0, 0, 1}, {0, 0, 11}, {0, 3, 11}, {11, 0, 11}, {13, 1, 5}, {3, 3, 9}} {
			tr.add(big.NewInt(item[0]), big.NewInt(item[1]), big.NewInt(item[2]))
		}
		// The widest modulus sets a secret's class, so every class meets tiny ones.
		wide := trial{name: "tiny moduli in a wide slot", op: op, x: slices.Clone(tr.x), y: slices.Clone(tr.y), m: slices.Clone(tr.m)}
		k.fill(&wide, 1, k.size)
		if op == batch.ModExp && k.Secret {
			k.emitAs(wide, secret)
		}
		if !k.serves(1) {
			continue
		}
		k.emitAs(tr, onInts, packed, secret)
		for _, m := range []int64{1, 3} {
			k.emit(trial{name: "one tiny modulus", op: op, x: tr.x[:5], y: tr.y[:5], m: []*big.Int{big.NewInt(m)}})
		}
		signed := trial{name: "tiny negative operands", op: op}
		for _, item := range [][3]int64{{-5, -1, 11}, {-5, -2, 11}, {-5, 3, 11}, {-11, 1, 11}, {0, -1, 1}, {-4, 0, 9}} {
			signed.add(big.NewInt(item[0]), big.NewInt(item[1]), big.NewInt(item[2]))
		}
		k.emitAs(signed, onInts)
	}
}

// evenModuli has even moduli of any length, since no strategy refuses those.
func (k *builder) evenModuli() {
	for _, op := range bothOps {
		tr := trial{name: "even moduli", op: op}
		for _, m := range []*big.Int{
			big.NewInt(2), big.NewInt(12), powerOfTwo(64), powerOfTwo(k.size - 1), plus(powerOfTwo(k.size), -2),
			new(big.Int).Lsh(k.Modulus(k.size-70), 70),
		} {
			tr.add(k.Residue(m), k.second(op, m), m)
			tr.add(new(big.Int).Lsh(k.Unreduced(m), 1), k.second(op, m), m)
			tr.add(k.Modulus(k.size), new(big.Int), m)
		}
		k.emitAs(tr, onInts, packedWide, packedOverM)
		k.emitAs(trial{name: "one even modulus", op: op, x: tr.x, y: tr.y, m: tr.m[len(tr.m)-1:]}, onInts, packedOverX)

		signed := trial{name: "even moduli, negative operands", op: op}
		signed.add(big.NewInt(-7), big.NewInt(-3), powerOfTwo(k.size-1))
		signed.add(big.NewInt(-6), big.NewInt(5), big.NewInt(20))
		k.emitAs(signed, onInts)
	}
}

// badItems puts each cause of failure between good items, and first and last.
func (k *builder) badItems() {
	three, zero, m := big.NewInt(3), new(big.Int), plus(powerOfTwo(k.size), -1) // 3 divides m
	longModulus, longOperand := plus(powerOfTwo(montgomery.MaxModulusBits), 1), powerOfTwo(montgomery.MaxOperandBits)
	type bad struct {
		cause   error
		x, y, m *big.Int
	}
	emit := func(op batch.Op, items []bad, forms ...form) {
		tr := trial{name: "bad items", op: op}
		for i, b := range items {
			if i%3 == 1 {
				k.fill(&tr, 1, k.size)
			}
			tr.addBad(b.cause, b.x, b.y, b.m)
		}
		k.emitAs(tr, forms...)
	}
	unsigned := []bad{{montgomery.ErrModulus, three, three, zero}, {montgomery.ErrTooLarge, three, three, longModulus}}
	signed := append([]bad{
		{montgomery.ErrNil, nil, three, m}, {montgomery.ErrNil, three, nil, m}, {montgomery.ErrNil, three, three, nil},
		{montgomery.ErrModulus, three, three, new(big.Int).Neg(m)},
		{montgomery.ErrTooLarge, longOperand, three, m}, {montgomery.ErrTooLarge, three, longOperand, m},
	}, unsigned...)
	emit(batch.ModMul, signed, onInts)
	emit(batch.ModExp, append(signed,
		bad{montgomery.ErrNoInverse, three, big.NewInt(-1), m},
		bad{montgomery.ErrNoInverse, zero, big.NewInt(-2), m},
		bad{montgomery.ErrNoInverse, big.NewInt(-6), big.NewInt(-1), big.NewInt(20)},
	), onInts)
	for _, op := range bothOps {
		emit(op, unsigned, packed, packedOverX)
		emit(op, unsigned[:1], onInts, packed)
	}
	emit(batch.ModExp, []bad{{montgomery.ErrEvenModulus, three, three, plus(m, -1)}, {montgomery.ErrEvenModulus, three, three, zero}}, secret, secretOverM)
}

// longExponent is many times as long as the modulus, where the options allow.
func (k *builder) longExponent() {
	if bits := 9001; bits <= k.MaxExponentBits && k.size <= 1024 {
		tr := trial{name: "a very long exponent", op: batch.ModExp}
		tr.add(k.Uniform(k.size-1), k.Uniform(bits), k.Modulus(k.size))
		tr.add(k.Uniform(k.size-1), plus(powerOfTwo(bits-1), 1), k.Modulus(k.size))
		k.emit(tr)
	}
}

// publicVectors returns BoringSSL's cases that the options allow.
func (o Options) publicVectors(folder string) ([]trial, error) {
	var trials []trial
	for _, name := range []string{"mod_exp_tests.txt", "mod_mul_tests.txt", "mod_inv_tests.txt"} {
		cases, err := answers.ReadFile(filepath.Join(folder, "boringssl", name), func(int, string) {})
		if err != nil {
			return nil, err
		}
		tr := trial{name: name, op: cases[0].Op, forms: []form{onInts}}
		for _, c := range cases {
			if o.serves(c.M.BitLen()) && (c.Op == batch.ModMul || c.Y.BitLen() <= o.MaxExponentBits) {
				tr.add(c.X, c.Y, c.M)
				tr.want = append(tr.want, c.Want)
			}
		}
		if tr.want != nil {
			trials = append(trials, tr)
		}
	}
	return trials, nil
}
