package figures

import (
	"github.com/montgpu/montgpu/cmd/internal/report"
)

// These are CGBN's figures on an H100, by kernel time. benchmarks.md has the method.
var (
	cgbnTime = quoted{512: 0.45e6, 1024: 1.73e6, 2048: 6.86e6, 3072: 13.7e6, 4096: 23.3e6, 8192: 141e6}
	cgbnRate = quoted{256: 52.0e6, 512: 14.1e6, 1024: 2.13e6, 2048: 336e3, 3072: 91.9e3, 4096: 43.1e3, 8192: 5.27e3}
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
	corner: "Bits", labels: "modexp form=packed", rows: byBits(256, 512, 1024, 2048, 3072, 4096, 8192),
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

var batches = table{corner: "Items", labels: "bits=2048", rows: byCount(1, 8, 64, 512, 1024, 2048, 4096, 8192, 32768), columns: []column{
	timeOf("`Auto`", "series=auto"),
	timeOf("Fine", "series=fine"), timeOf("Tensor", "series=tensor"), timeOf("Warp", "series=warp"), timeOf("Coarse", "series=coarse"),
	timeOf("Fine on the CPU", "series=cpu-fine"), timeOf("Coarse on the CPU", "series=cpu-coarse"), timeOf("GMP", "series=gmp"),
}}

var middling = table{
	corner: "Call | Items",
	rows: []row{
		{"`ModExpPacked` | 1,024", "modexp form=packed count=1024"},
		{"`ModExpSecret` | 1,024", "modexp form=secret count=1024"},
		{" | 2,048", "modexp form=secret count=2048"},
		{" | 4,096", "modexp form=secret count=4096"},
		{"RSA's `DecryptOAEP` | 1,000", "op=decrypt-oaep"},
		{"Paillier's `Encrypt` | 1,000", "op=encrypt"},
		{"Paillier's `DecryptFloats` | 1,000", "op=decrypt"},
	},
	labels:  "series=auto",
	columns: []column{timeOf("Whole call", ""), show("Kernels alone", duration, measured(kernelTime, ""))},
}

var wholeCalls = table{
	corner: "Call | Bits | Moduli",
	rows: []row{
		{"`ModExpPacked` | 2048 | One", "modexp bits=2048 modulus=one form=packed series=tensor"},
		{"`ModExp` | 2048 | One", "bits=2048 modulus=one form=ints"},
		{"`ModExpSecret` | 2048 | One", "bits=2048 modulus=one form=secret"},
		{"`ModExpPacked` | 4096 | One square", "bits=4096 modulus=square own-exponents"},
		{"The same with one exponent: r^n | 4096 | One square", "bits=4096 modulus=square one-exponent"},
		{"`ModMulPacked` | 2048 | One", "modmul modulus=one"},
		{"`ModExpSecret` | 4096 | One", "bits=4096 modulus=one form=secret"},
		{"`ModExpSecret` | 2048 | One each", "bits=2048 modulus=each form=secret"},
		{"`ModExpSecret` | 4096 | One each", "bits=4096 modulus=each form=secret"},
		{"Paillier's `Encrypt` | 2048 | One key", "paillier bits=2048 capability=own"},
		{"The same, held to capability 8.0 | 2048 | One key", "paillier bits=2048 capability=8.0"},
		{"Paillier's `Encrypt` | 3072 | One key", "paillier bits=3072 capability=own"},
		{"The same, held to capability 8.0 | 3072 | One key", "paillier bits=3072 capability=8.0"},
	},
	columns: []column{countOf("Items", ""), rateOf("Whole call", ""), kernelRateOf("Kernels alone", "")},
}

var gcds = table{
	labels: "gcd",
	rows:   []row{{"`ModInverse`", "op=inverse"}, {"`GCD`", "op=gcd"}, {"`Jacobi`", "op=jacobi"}},
	columns: []column{
		rateOf("GPU", "series=gpu-auto"),
		rateOf("montgpu on the CPU", "series=cpu-auto"),
		rateOf("GMP", "series=gmp"),
		rateOf("`math/big`", "series=math/big"),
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
		{"`ModExpSecret` | Coarse | 25,344", "ModExpSecret coarse 25344"},
		{" | Warp | 25,344", "ModExpSecret warp 25344"},
		{" | Fine | 1", "ModExpSecret fine 1"},
		{" | Fine | 192", "ModExpSecret fine 192"},
		{" | Fine, on tiles | 4,224", "ModExpSecret fine 4224"},
		{" | Tensor | 25,344", "ModExpSecret tensor 25344"},
		{" | Tensor, at 2048 bits | 25,344", "ModExpSecret tensor-2048 25344"},
		{" | Tensor, at 2048 bits | 76,032", "ModExpSecret tensor-2048 76032"},
		{"`ModExpPacked` | Tensor | 25,344", "ModExp tensor 25344"},
	},
	columns: []column{
		show("Calls", whole, measured(iterations, "")),
		show("t, kernels", tenths, measured("t-kernels", "")),
		show("t, whole call", tenths, measured("t-call", "")),
		show("t, clocks", tenths, measured("t-clocks", "")),
	},
}

var stacks = table{
	corner: "Kernel", labels: "KernelStacks",
	rows: []row{
		{"Tensor at 4096 bits, with its conversions", "tensor-4096-wgmma"},
		{"Coarse at 8192 bits", "coarse-8192"},
	},
	columns: []column{
		show("Stacks, MiB", whole, measured("MiB", "")),
		show("Context, MiB", whole, measured("MiB-of-context", "")),
	},
}
