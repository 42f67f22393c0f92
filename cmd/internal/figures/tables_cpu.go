package figures

import (
	"fmt"
	"slices"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

var cpuRatios = table{
	corner: "Work | Bits", labels: "Ratio",
	rows: slices.Concat(
		atSizes("`ModExp`, 8 items and moduli", "exp items=8", 256, 1024, 2048, 4096, 8192),
		atSizes("`ModExpSecret`, the same", "secret items=8", 1024, 2048, 4096),
		atSizes("`ModExp`, 1 item", "exp items=1", 256, 1024, 2048, 4096, 8192),
		atSizes("`ModExpSecret`, 1 item", "secret items=1", 1024, 2048, 4096),
		atSizes("`ModMul`, 512 items, 1 modulus", "mul moduli=1", 1024, 2048, 4096),
		atSizes("`ModMul`, 512 items and moduli", "mul moduli=512", 2048),
	),
	columns: []column{
		itemTime("AVX2", "part=avx2"),
		timesAsFast("over `math/big`", "x-math/big", "part=avx2"),
		timesAsFast("over GMP", "x-GMP", "part=avx2"),
		itemTime("IFMA", "part=ifma"),
		timesAsFast("over `math/big`", "x-math/big", "part=ifma"),
		timesAsFast("over GMP", "x-GMP", "part=ifma"),
	},
}

var cpuLone = table{
	corner: "Work | Bits", labels: "Lone",
	rows: slices.Concat(
		atSizes("`ModMul`", "odd mul", 1024, 2048, 4096),
		atSizes("`ModExp`, a cube", "odd exp=3", 1024, 2048, 4096),
		atSizes("`ModExp`, to the 65537", "odd exp=65537", 1024, 2048, 4096),
		atSizes("`ModInverse`", "inverse", 1024, 2048, 4096),
		atSizes("`GCD`", "gcd", 1024, 2048, 4096),
		atSizes("`VerifyPSS`", "rsa verify", 1024, 2048, 4096),
		atSizes("`EncryptOAEP`", "rsa encrypt", 1024, 2048, 4096),
	),
	columns: []column{
		show("AVX2", duration, measured("ns/call", "part=avx2")),
		show("of the standard library's time", hundredths, measured("of-std", "part=avx2")),
		show("IFMA", duration, measured("ns/call", "part=ifma")),
		show("of the standard library's time", hundredths, measured("of-std", "part=ifma")),
	},
}

var cpuRSA = table{
	corner: "`SignPSS` | Key", labels: "RatioOfRSA",
	rows: slices.Concat(atSizes("16 items", "items=16", 2048, 3072, 4096), atSizes("1 item", "items=1", 2048, 3072, 4096)),
	columns: []column{
		itemTime("AVX2", "part=avx2"),
		timesAsFast("over `crypto/rsa`", "x-crypto/rsa", "part=avx2"),
		itemTime("IFMA", "part=ifma"),
		timesAsFast("over `crypto/rsa`", "x-crypto/rsa", "part=ifma"),
	},
}

var cpuPairs = table{corner: "Bits of n", labels: "RatioOfPairs", rows: byBits(1024, 2048, 3072, 4096), columns: []column{
	timesAsFast("AVX2", "x-plain", "part=avx2"),
	timesAsFast("IFMA", "x-plain", "part=ifma"),
}}

var cpuTiming = table{
	corner: "Multiplier | Items",
	rows: []row{
		{"IFMA, coarse | 8", "ifma 8"},
		{"IFMA, fine | 1", "ifma 1"},
		{"AVX2 | 8", "avx2 8"},
		{"Portable | 1", "portable 1"},
	},
	columns: []column{
		show("Calls", whole, measured(iterations, "ModExpSecret")),
		show("Time", duration, measured("µs-call", "ModExpSecret").times(1e3)),
		show("Classes apart", duration, measured("µs-apart-call", "ModExpSecret").magnitude().times(1e3)),
		show("t, `ModExpSecret`", tenths, measured("t-call", "ModExpSecret")),
		show("t, `ModExpPacked`", tenths, measured("t-call", "ModExp")),
	},
}

var cpuPython = table{
	corner: "Work",
	rows: []row{
		{"`powmod` on lists, with one modulus", "op=powmod"},
		{"Encrypt floats", "op=encrypt"},
		{"Decrypt them", "op=decrypt"},
	},
	columns: []column{
		show("montgpu", report.Scaled, measured("items/s", "by=montgpu")),
		show("gmpy2", report.Scaled, measured("items/s", "by=gmpy2")),
	},
}

// atSizes returns a row for each size, of which the first names the work.
func atSizes(work, labels string, sizes ...int) (rows []row) {
	for _, bits := range sizes {
		rows = append(rows, row{fmt.Sprint(work, " | ", bits), fmt.Sprint(labels, " bits=", bits)})
		work = ""
	}
	return rows
}

func itemTime(title, labels string) column { return show(title, duration, measured("ns/item", labels)) }

func timesAsFast(title, metric, labels string) column {
	return show(title, hundredths, measured(metric, labels))
}
