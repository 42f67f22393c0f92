package figures

import (
	"math"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

// These are CGBN's figures on an H100, by kernel time. benchmarks.md has the method.
var (
	cgbnTime = quoted{512: 0.45e6, 1024: 1.73e6, 2048: 6.86e6, 3072: 13.7e6, 4096: 23.3e6, 8192: 141e6}
	cgbnRate = quoted{256: 52.0e6, 512: 14.1e6, 1024: 2.13e6, 1536: 713e3, 2048: 336e3, 3072: 91.9e3, 4096: 43.1e3, 8192: 5.27e3}
)

var latency = table{corner: "Bits", rows: byBits(512, 1024, 2048, 3072, 4096, 8192), columns: []column{
	timeOf("Fine", "series=fine form=ints"),
	timeOf("Fine, secret", "series=fine form=secret"),
	show("CGBN", duration, cgbnTime.quantity),
	timeOf("montgpu on the CPU", "series=cpu-auto form=ints"),
	timeOf("GMP", "series=gmp form=ints"),
	timeOf("`math/big`", "series=math/big form=ints"),
}}

var fullCardRates = table{
	corner: "Bits", labels: "modexp form=packed", rows: byBits(256, 512, 1024, 1536, 2048, 3072, 4096, 6144, 8192),
	columns: []column{
		kernelRateOf("Tensor, one modulus", "series=tensor modulus=one"),
		kernelRateOf("Tensor", "series=tensor modulus=each"),
		kernelRateOf("Warp", "series=warp"),
		kernelRateOf("Coarse", "series=coarse"),
		show("CGBN", report.Scaled, cgbnRate.quantity),
		rateOf("montgpu on the CPU", "series=cpu-auto"),
		rateOf("GMP", "series=gmp"),
		rateOf("`math/big`", "series=math/big"),
	},
}

var wholeCalls = table{
	corner: "Call | Bits | Moduli",
	rows: []row{
		{"`ModExpPacked` | 2048 | One", "modexp bits=2048 modulus=one form=packed series=tensor"},
		{" | 2048 | Each its own", "modexp bits=2048 modulus=each form=packed series=tensor"},
		{" | 3072 | One", "modexp bits=3072 modulus=one form=packed series=tensor"},
		{" | 3072 | Each its own", "modexp bits=3072 modulus=each form=packed series=tensor"},
		{" | 4096 | One", "modexp bits=4096 modulus=one form=packed series=tensor"},
		{" | 4096 | Each its own", "modexp bits=4096 modulus=each form=packed series=tensor"},
		{" | 6144 | One", "modexp bits=6144 modulus=one series=tensor"},
		{" | 8192 | One", "modexp bits=8192 modulus=one series=tensor"},
		{" | 4096 | One square", "bits=4096 modulus=square"},
		{" | 6144 | One square", "bits=6144 modulus=square"},
		{" | 8192 | One square", "bits=8192 modulus=square"},
		{"`ModExp` | 2048 | One", "bits=2048 modulus=one form=ints"},
		{" | 2048 | Each its own", "bits=2048 modulus=each form=ints"},
		{"`ModExpSecret` | 1024 | One", "bits=1024 form=secret"},
		{" | 2048 | One", "bits=2048 form=secret"},
		{" | 4096 | One", "bits=4096 form=secret"},
		{"`ModMulPacked` | 2048 | One", "modmul modulus=one"},
		{" | 2048 | Each its own", "modmul modulus=each"},
	},
	columns: []column{countOf("Items", ""), rateOf("Whole call", ""), kernelRateOf("Kernels alone", "")},
}

var shapes = table{
	corner: "`--ops` | What differs", labels: "shapes",
	rows: []row{
		{"`uniform` | Nothing: each item has its own modulus", "op=uniform"},
		{"`mixed` | Moduli of 64 to 2048 bits, with exponents as long as each", "op=mixed"},
		{"`mixed-moduli` | The same moduli, with exponents of the full length", "op=mixed-moduli"},
		{"`some-even` | One modulus in a hundred is even", "op=some-even"},
		{"`awkward` | One modulus is a product of Tensor's primes", "op=awkward"},
		{"`negative` | Every exponent is negative", "op=negative"},
		{"`one-odd` | One modulus for all", "op=one-odd"},
		{"`one-even` | One even modulus for all", "op=one-even"},
		{"`half-twos` | One modulus, whose low half is zeros", "op=half-twos"},
		{"`all-twos` | One modulus, a power of two", "op=all-twos"},
		{"`after-large` | A small batch after large ones", "op=after-large"},
		{"`table-once` | A new modulus and its table, used once, with 256-bit exponents", "op=table-once"},
		{"`two-powers` | Products x^a·y^b by `MultiExp`, at 4096 bits with 256-bit exponents", "op=two-powers"},
	},
	columns: []column{countOf("Items", ""), timeOf("Time", ""), rateOf("Items a second", "")},
}

var gcds = table{
	labels: "gcd",
	rows:   []row{{"`ModInverse`", "op=inverse"}, {"`GCD`", "op=gcd"}, {"`Jacobi`", "op=jacobi"}},
	columns: []column{
		rateOf("GPU", "series=gpu-auto"),
		kernelRateOf("Its kernel alone", "series=gpu-auto"),
		rateOf("montgpu on the CPU", "series=cpu-auto"),
		rateOf("GMP", "series=gmp"),
		rateOf("`math/big`", "series=math/big"),
	},
}

var ceilings = table{corner: "Bits", labels: "modexp", rows: byBits(256, 512, 1024, 2048, 4096, 8192), columns: []column{
	show("Coarse", percent, shareOfIntegerPipe("series=coarse")),
	show("Warp", percent, shareOfIntegerPipe("series=warp")),
}}

// shareOfIntegerPipe counts an exponentiation's squarings, windows and table, for the best size of window.
func shareOfIntegerPipe(labels string) quantity {
	const productsASecond, longestWindow = 7.8e12, 6
	return func(c *cell) float64 {
		bits, multiplications := float64(c.bits()), math.Inf(1)
		for window := 1.0; window <= longestWindow; window++ {
			multiplications = min(multiplications, bits+bits/window+math.Exp2(window))
		}
		words := bits / 32
		return measured(kernelRate, labels)(c) * multiplications * 2 * words * words / productsASecond
	}
}

var pipes = table{
	corner: "Moduli of 2048 bits",
	rows:   []row{{"One", "modulus=one"}, {"Each its own", "modulus=each"}},
	columns: []column{
		show("Tensor pipe", percent, measured(tensorPipe, "").times(0.01)),
		show("Integer pipe", percent, measured(integerPipe, "").times(0.01)),
	},
}

var firstCall = table{
	corner:  "With nothing in the driver's cache",
	rows:    []row{{"Start the GPU, compile a kernel, and compute one power of 2048 bits", "FirstCall"}},
	columns: []column{show("Time", duration, measured("ns/op", ""))},
}

var timing = table{
	corner: "Operation | Strategy | Items",
	rows: []row{
		{"`ModExpSecret` | Coarse | 192", "ModExpSecret coarse 192"},
		{" | | 25,344", "ModExpSecret coarse 25344"},
		{" | Warp | 192", "ModExpSecret warp 192"},
		{" | | 25,344", "ModExpSecret warp 25344"},
		{" | Fine | 1", "ModExpSecret fine 1"},
		{" | | 192", "ModExpSecret fine 192"},
		{" | Tensor | 192", "ModExpSecret tensor 192"},
		{" | | 25,344", "ModExpSecret tensor 25344"},
		{"`ModExpPacked` | Tensor | 192", "ModExp tensor 192"},
		{" | | 25,344", "ModExp tensor 25344"},
	},
	columns: []column{
		show("Calls", whole, measured(iterations, "")),
		show("Kernel time", duration, measured("µs-kernels", "").times(1e3)),
		show("Classes apart", duration, measured("µs-apart-kernels", "").magnitude().times(1e3)),
		show("t, kernels", tenths, measured("t-kernels", "")),
		show("t, whole call", tenths, measured("t-call", "")),
	},
}

var smallCalls = table{
	rows: []row{{"One item, at the median", "SmallCallsUnderLoad"}},
	columns: []column{
		show("`ModExp`", duration, measured("ms/ModExp", "").times(1e6)),
		show("`Vector.Mul`", duration, measured("ms/Vector.Mul", "").times(1e6)),
		show("`Vector.Exp`", duration, measured("ms/Vector.Exp", "").times(1e6)),
	},
}

var stacks = table{
	corner: "Kernel", labels: "KernelStacks",
	rows: []row{
		{"Warp at 8192 bits", "warp-8192"},
		{"Coarse at 2048 bits", "coarse-2048"},
		{"Tensor at 4096 bits, with its conversions", "tensor-4096-wgmma"},
		{"Coarse at 4096 bits", "coarse-4096"},
		{"Coarse at 8192 bits", "coarse-8192"},
	},
	columns: []column{
		show("Stacks, MiB", whole, measured("MiB", "")),
		show("Context, MiB", whole, measured("MiB-of-context", "")),
	},
}

var schedules = table{
	corner: "Lengths | Tasks",
	rows: []row{
		{"constant | 1,048,576", "lengths=constant count=1048576"},
		{"uniform | 65,536", "lengths=uniform count=65536"},
		{"uniform | 1,048,576", "lengths=uniform count=1048576"},
		{"geometric | 4,096", "lengths=geometric count=4096"},
		{"geometric | 65,536", "lengths=geometric count=65536"},
		{"geometric | 262,144", "lengths=geometric count=262144"},
		{"geometric | 1,048,576", "lengths=geometric count=1048576"},
		{"heavy-tailed | 65,536", "lengths=heavy-tailed count=65536"},
		{"heavy-tailed | 1,048,576", "lengths=heavy-tailed count=1048576"},
	},
	columns: []column{
		schedule("Static", "static"), schedule("Strided", "strided"), schedule("Queue", "queue"), schedule("Rounds", "rounds"),
		{"The model picks", func(c *cell) string { return c.find("series=pick").kernel }},
	},
}

// schedule has the measured time, and the predicted one in brackets.
func schedule(title, series string) column {
	timed, predicted := timeOf(title, "series="+series), timeOf(title, "series="+series+"-model")
	return column{title, func(c *cell) string { return timed.text(c) + " (" + predicted.text(c) + ")" }}
}
