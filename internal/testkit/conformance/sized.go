package conformance

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/batch"
)

const (
	// Most exponents have shortExponent bits, one past a word, which keeps
	// the oracle's work small.
	shortExponent = 33
	// Above largeModulus bits, batches shrink and no exponent exceeds 257 bits.
	largeModulus = 4096
)

var bothOps = []batch.Op{batch.ModMul, batch.ModExp}

// part is a share of the suite that can run beside the others.
type part struct {
	name   string
	trials func() []trial
}

func (o Options) parts() (parts []part) {
	for _, size := range slices.Backward(o.Sizes) {
		parts = append(parts, o.part(fmt.Sprint(size), size,
			(*builder).lengths, (*builder).extremes, (*builder).oneModulus, (*builder).exponents, (*builder).unreduced, (*builder).twos))
	}
	return append(parts,
		o.part("shapes", o.Sizes[0], (*builder).sharing, (*builder).counts, (*builder).paddedExponents, (*builder).mixedSizes),
		o.part("edge cases", o.Sizes[0], (*builder).tinyModuli, (*builder).evenModuli, (*builder).badItems, (*builder).longExponent))
}

func (o Options) part(name string, size int, builders ...func(*builder)) part {
	seed := uint64(size)<<8 | uint64(len(name))
	return part{name, func() []trial {
		k := &builder{Options: o, Generator: bigref.NewGenerator(seed), size: size, turn: slices.Index(o.Sizes, size)}
		for _, build := range builders {
			build(k)
		}
		return k.trials
	}}
}

// builder builds the trials of one part, mostly with moduli of one size class.
type builder struct {
	Options
	*bigref.Generator
	size   int
	trials []trial
	// turn rotates the forms, since every trial in every form would cost too much.
	turn int
}

// emit adds a trial of non-negative numbers and odd moduli, in the next form.
func (k *builder) emit(tr trial) {
	k.turn++
	tr.forms = []form{onInts}
	if k.turn%3 != 0 {
		tr.forms = []form{packedForms[k.turn%len(packedForms)]}
	}
	if k.Secret && tr.op == batch.ModExp {
		tr.forms = append(tr.forms, secretForms[k.turn/2%len(secretForms)])
	}
	k.trials = append(k.trials, tr)
}

// emitAs adds a trial in the given forms, but for secret ones that do not apply.
func (k *builder) emitAs(tr trial, forms ...form) {
	tr.forms = slices.DeleteFunc(slices.Clone(forms), func(f form) bool { return f.secret && (!k.Secret || tr.op != batch.ModExp) })
	if len(tr.x) > 0 && len(tr.forms) > 0 {
		k.trials = append(k.trials, tr)
	}
}

// count is odd, and so a multiple of no warp or block.
func (k *builder) count() int { return max(k.Items*largeModulus/max(k.size, largeModulus), 2) | 1 }

// second returns a factor or a short exponent.
func (k *builder) second(op batch.Op, m *big.Int) *big.Int {
	if op == batch.ModMul {
		return k.Residue(m)
	}
	return k.Hard(min(shortExponent, k.MaxExponentBits))
}

// fill adds n hard items, with moduli of the given lengths in turn.
func (k *builder) fill(tr *trial, n int, lengths ...int) {
	for i := range n {
		m := k.Modulus(lengths[i%len(lengths)])
		tr.add(k.Residue(m), k.second(tr.op, m), m)
	}
}

// shortest returns the length of the shortest modulus of the class that is served.
func (k *builder) shortest() int {
	bits := 2
	if class := slices.Index(batch.SizeClasses, k.size); class > 0 {
		bits = batch.SizeClasses[class-1] + 1
	}
	return max(bits, k.MinModulusBits)
}

// lengths has moduli at and around both edges of the class, and at the lengths
// near its top where the last limb empties or a spare bit appears.
func (k *builder) lengths() {
	low := k.shortest()
	lengths := []int{k.size, low, k.size - 1, k.size + 1, low - 1, k.size - 2, k.size - 32, k.size - 31, low + 1, k.size - 64, k.size - 3, k.size - 8, k.size - 33, low + 31, k.size / 52 * 52, k.size/52*52 - 1}
	lengths = slices.DeleteFunc(lengths, func(bits int) bool { return !k.serves(bits) })
	for _, op := range bothOps {
		tr := trial{name: "lengths around the class's edges", op: op}
		k.fill(&tr, max(k.count(), 5), lengths...)
		k.emit(tr)
	}
}

// extremes has the operands that make every carry, or none, and results of 0
// from operands that are not, where a lazy reduction ends on exactly m.
func (k *builder) extremes() {
	full, sparse := plus(powerOfTwo(k.size), -1), plus(powerOfTwo(k.size-1), 1)
	root := plus(powerOfTwo(k.size/2), -1)
	root.Xor(root, new(big.Int).Lsh(k.Uniform(k.size/4), 1))
	square := new(big.Int).Mul(root, root)
	exponent := plus(powerOfTwo(min(shortExponent, k.MaxExponentBits)), -1)
	for _, op := range bothOps {
		tr := trial{name: "extreme operands", op: op}
		for _, item := range [][2]*big.Int{
			{plus(full, -1), full}, {plus(full, -2), full}, {plus(sparse, -1), sparse}, {plus(sparse, -2), sparse},
			{root, square}, {new(big.Int), full}, {big.NewInt(1), sparse},
		} {
			y := exponent
			if op == batch.ModMul {
				y = item[0]
			}
			tr.add(item[0], y, item[1])
		}
		k.emit(tr)
	}
}

// oneModulus takes the path on which constants are computed once: with a modulus
// that fills the class, and with one that is short of it and of a whole word.
func (k *builder) oneModulus() {
	for i, m := range []*big.Int{k.Modulus(k.size), k.Modulus(max(k.size-43, k.shortest()))} {
		for _, op := range bothOps {
			tr := trial{name: fmt.Sprintf("one modulus of %d bits", m.BitLen()), op: op, m: []*big.Int{m}}
			for range k.count()>>i | 1 {
				tr.x, tr.y = append(tr.x, k.Residue(m)), append(tr.y, k.second(op, m))
			}
			k.emit(tr)
		}
	}
}

// exponents has the lengths at which windows change width or straddle a word,
// and the patterns that empty or fill every window.
func (k *builder) exponents() {
	longest := 257
	if k.size <= largeModulus {
		longest = k.size + 65
	}
	longest = min(longest, k.MaxExponentBits)
	short := min(longest, 64)
	ys := []*big.Int{
		new(big.Int), big.NewInt(1), big.NewInt(2), big.NewInt(3), big.NewInt(65537),
		plus(powerOfTwo(short), -1), powerOfTwo(short - 1), plus(powerOfTwo(short), 1), k.Uniform(longest),
	}
	for _, bits := range []int{31, 32, 127, 250, 700, k.size} {
		if bits < longest {
			ys = append(ys, k.Hard(bits))
		}
	}
	tr := trial{name: "exponent patterns", op: batch.ModExp}
	for _, y := range ys {
		if y.BitLen() <= longest {
			tr.add(k.Uniform(k.size-1), y, k.Modulus(k.size))
		}
	}
	k.emit(tr)
}

// unreduced has operands that are at least the modulus, and negative ones.
func (k *builder) unreduced() {
	for _, op := range bothOps {
		over, signed := trial{name: "oversized operands", op: op}, trial{name: "negative operands", op: op}
		for i := range k.count()/2 | 3 {
			m := k.Modulus([]int{k.size, k.shortest(), max(k.size-1, k.shortest())}[i%3])
			x, y := k.Unreduced(m), k.second(op, m)
			if op == batch.ModMul && i%2 == 0 {
				y = k.Unreduced(m)
			}
			over.add(x, y, m)

			x = k.Residue(m)
			if i%2 == 1 {
				x = k.Unreduced(m)
			}
			for op == batch.ModExp && new(big.Int).ModInverse(x, m) == nil {
				x = plus(x, 1)
			}
			if i%3 != 1 {
				x.Neg(x)
			}
			if i%3 != 0 {
				y = new(big.Int).Neg(y)
			}
			signed.add(x, y, m)
		}
		k.emit(over)
		k.emitAs(signed, onInts)
	}
}

// twos has even moduli that fill the class, whose powers of two go from one bit to all of them.
// Exponents of several words take the series, where the options allow.
func (k *builder) twos() {
	for _, op := range bothOps {
		tr := trial{name: "powers of two in the moduli", op: op}
		for i, twos := range []int{k.size - 1, 1, 32, k.size - 2, 33, k.size / 2} {
			m := new(big.Int).Lsh(k.Modulus(k.size-twos), uint(twos))
			x, y := k.Modulus(k.size), k.Hard(min(200, k.MaxExponentBits))
			if op == batch.ModMul {
				y = k.Hard(k.size)
			}
			if i == 4 {
				x = plus(x, -1)
			}
			tr.add(x, y, m)
		}
		k.emitAs(tr, packedForms[k.turn%len(packedForms)])
		for _, m := range tr.m[:2] {
			k.emitAs(trial{name: "one even modulus that fills the class", op: op, x: tr.x[3:], y: tr.y[3:], m: []*big.Int{m}}, onInts)
		}
	}
}

func powerOfTwo(n int) *big.Int { return new(big.Int).SetBit(new(big.Int), n, 1) }

func plus(z *big.Int, n int64) *big.Int { return new(big.Int).Add(z, big.NewInt(n)) }
