package figures

import (
	"fmt"
	"slices"
)

var cpuRatios = table{
	corner: "Work | Bits", labels: "Ratio",
	rows: slices.Concat(
		atSizes("`ModExp`, 8 items and moduli", "exp items=8", 256, 1024, 2048, 4096),
		atSizes("`ModExp`, 1 item", "exp items=1", 256, 1024, 2048, 4096),
		atSizes("`ModExpSecret`, 1 item", "secret items=1", 2048),
		atSizes("`ModMul`, 512 items, 1 modulus", "mul moduli=1", 2048),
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
