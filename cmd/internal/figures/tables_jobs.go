package figures

import (
	"strings"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

var rsaTimes = table{
	corner: "Key | Batch", labels: "op=decrypt-oaep",
	rows: []row{
		{"2048 | 1", "bits=2048 count=1"},
		{"2048 | 256", "bits=2048 count=256"},
		{"4096 | 1", "bits=4096 count=1"},
		{"4096 | 256", "bits=4096 count=256"},
	},
	columns: []column{
		timeOf("Fine", "series=fine"),
		timeOf("montgpu on the CPU", "series=cpu-auto"),
		timeOf("`crypto/rsa`", "series=crypto/rsa"),
	},
}

var rsaRates = table{corner: "Key", labels: "op=decrypt-oaep count=524288", rows: byBits(2048, 4096), columns: []column{
	rateOf("Tensor", "series=tensor"),
	rateOf("`openssl speed`", "series=openssl"),
}}

var signer = table{
	corner: "Callers", labels: "op=signer",
	rows: []row{{"1", "count=1"}, {"100", "count=100"}, {"10,000", "count=10000"}},
	columns: []column{
		rateOf("Signatures a second", "series=auto"),
		{"Latency", func(c *cell) string { return strings.TrimPrefix(c.find("series=auto").note, "latency: ") }},
		rateOf("`crypto/rsa`, a second", "series=crypto/rsa"),
	},
}

var vectors = table{
	corner: "`--ops` | Work | Modulus",
	rows: []row{
		{"`mul` | x·y, resident | 2048", "op=mul"},
		{"`inverse` | 1/x, resident | 2048", "op=inverse"},
		{"`fixed` | g^y for public 256-bit y from the host, results resident | 4096", "op=fixed"},
		{"`fixed-secret` | The same for secret y | 4096", "op=fixed-secret"},
		{"`paillier` | Encryption with a 2048-bit key, from and to host memory. The randomness is given | 4096", "op=paillier"},
		{"`proofs` | g^a·h^b·y^−c | 4096", "op=proofs"},
		{"`separate` | `ModExp` with 256-bit exponents | 4096", "op=separate"},
		{"`multiexp` | The product of `separate`'s powers | 4096", "op=multiexp"},
	},
	columns: []column{
		countOf("Items in a GPU's call", "series=gpu-auto"),
		rateOf("GPU", "series=gpu-auto"),
		rateOf("montgpu on the CPU", "series=cpu-auto"),
		rateOf("GMP", "series=gmp"),
		rateOf("`math/big`", "series=math/big"),
	},
}

var paillier = table{
	corner: "Work | An item | Key",
	rows: []row{
		{"Encrypt floats from host memory, randomness included | A ciphertext, left resident | 2048", "op=encrypt bits=2048"},
		{" | | 3072", "op=encrypt bits=3072"},
		{" | | 4096", "op=encrypt bits=4096"},
		{"Decrypt a resident array to floats | A ciphertext | 2048", "op=decrypt bits=2048"},
		{" | | 3072", "op=decrypt bits=3072"},
		{" | | 4096", "op=decrypt bits=4096"},
		{"Histogram of 20 features and 32 bins | A ciphertext added | 2048", "op=histogram bits=2048"},
		{" | | 3072", "op=histogram bits=3072"},
		{" | | 4096", "op=histogram bits=4096"},
		{"20 rows of signed 32-bit integers times the array | A term | 2048", "op=matrix bits=2048"},
		{" | | 3072", "op=matrix bits=3072"},
		{" | | 4096", "op=matrix bits=4096"},
	},
	columns: []column{
		rateOf("GPU", "series=tensor"),
		kernelRateOf("Its kernels alone", "series=tensor"),
		rateOf("montgpu on the CPU", "series=cpu-auto"),
		rateOf("GMP", "series=gmp"),
	},
}

var network = table{
	corner: "Stage", labels: "bits=2048",
	rows: []row{
		{"`encrypt`, out", "op=encrypt"},
		{"`decrypt`, in", "op=decrypt"},
		{"`matmul` with 20 features of 32 bits, in", "op=matrix"},
		{"`histogram` of 20 features, in", "op=histogram"},
	},
	columns: []column{
		show("One GPU, Gbit/s", tenths, traffic("series=tensor")),
		show("All cores of its host, Gbit/s", hundredths, traffic("series=cpu-auto")),
	},
}

// traffic is the gigabits a second of the rows that Paillier's work goes through.
func traffic(labels string) quantity {
	const rowBytes, features = 517, 20
	return func(c *cell) float64 {
		r := c.find(labels)
		rows := r.values[callRate]
		if r.has([]string{"op=matrix"}) || r.has([]string{"op=histogram"}) {
			rows /= features
		}
		return rows * rowBytes * 8 / 1e9
	}
}

var python = table{
	corner: "Work",
	rows: []row{
		{"Encrypt a million floats", "op=encrypt"},
		{"Decrypt them", "op=decrypt"},
		{"`powmod` on lists of 100,000 integers, with one modulus", "op=powmod"},
	},
	columns: []column{show("Python", report.Scaled, measured("items/s", "by=montgpu")), rateOf("Go", "paillier")},
}

var primes = table{
	corner: "Work",
	rows: []row{
		{"One safe prime of 2048 bits", "op=safe"},
		{"Factor 1,024 products of two 40-bit primes", "op=factor count=1024"},
		{"Factor 131,072 of them", "op=factor count=131072"},
	},
	columns: []column{
		timeOf("montgpu", "series=auto"),
		timeOf("montgpu on the CPU", "series=cpu-auto"),
		timeOf("`openssl prime`", "series=openssl"),
		timeOf("GNU `factor`", "series=GNU-factor"),
	},
}

// gmpECMRate is GMP-ECM's stage 1 on an H100, in curves a second by its own GPU timer.
var gmpECMRate = quoted{250: 26.1e3, 500: 26.1e3, 1000: 12.6e3, 2000: 4.15e3}

var curves = table{corner: "Bits", labels: "b1=11000", rows: byBits(250, 500, 1000, 2000), columns: []column{
	rateOf("Stage 1, whole call", "op=stage1"),
	kernelRateOf("Its kernels alone", "op=stage1"),
	show("GMP-ECM", report.Scaled, gmpECMRate.quantity),
	show("Stage 2 over stage 1, by kernel time", hundredths, func(c *cell) float64 {
		return measured(kernelTime, "op=ecm").over(measured(kernelTime, "op=stage1"))(c) - 1
	}),
}}

var longCurves = table{
	corner: "Work", rows: []row{{"4,224 curves at B1 = 10^6 on 1000 bits, both stages", "b1=1000000"}},
	columns: []column{timeOf("Time", "")},
}

var aes = table{
	corner: "Mode | Data | Runs on",
	rows: []row{
		{"CTR | on the GPU | CUDA", "mode=ctr data=device series=cuda"},
		{" | | CUDA, plain", "mode=ctr data=device series=cuda-plain"},
		{" | | OpenCL", "mode=ctr data=device series=opencl"},
		{" | | OpenCL, plain", "mode=ctr data=device series=opencl-plain"},
		{" | pinned | CUDA", "mode=ctr data=pinned series=cuda"},
		{" | | OpenCL", "mode=ctr data=pinned series=opencl"},
		{" | | the bus: both copies at once, no kernel", "mode=ctr data=pinned series=cuda-bus"},
		{" | ordinary | CUDA", "mode=ctr data=pageable series=cuda"},
		{" | | `crypto/aes`, all cores", "mode=ctr data=pageable series=cpu"},
		{" | | `crypto/aes`, one core", "mode=ctr data=pageable series=crypto/aes"},
		{"GCM, sealing | pinned | CUDA", "mode=gcm data=pinned series=cuda"},
		{" | | OpenCL", "mode=gcm data=pinned series=opencl"},
		{" | ordinary | CUDA", "mode=gcm data=pageable series=cuda"},
		{" | | `crypto/aes`, one core", "mode=gcm data=pageable series=crypto/aes"},
		{"CBC, decrypting | on the GPU | CUDA", "mode=cbc data=device series=cuda"},
		{" | pinned | CUDA", "mode=cbc data=pinned series=cuda"},
		{" | ordinary | CUDA", "mode=cbc data=pageable series=cuda"},
		{" | | `crypto/aes`, all cores", "mode=cbc data=pageable series=cpu"},
		{" | | `crypto/aes`, one core", "mode=cbc data=pageable series=crypto/aes"},
	},
	columns: []column{
		gigabytes("64 KiB", "count=65536"), gigabytes("1 MiB", "count=1048576"),
		gigabytes("16 MiB", "count=16777216"), gigabytes("256 MiB", "count=268435456"),
	},
}

func gigabytes(title, labels string) column {
	return show(title, hundredths, measured(callRate, labels).times(1e-9))
}
