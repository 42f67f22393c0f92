package figures

import (
	"regexp"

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

var serve = table{
	corner: "Each call", labels: "serve",
	rows: []row{
		{"One secret power", "op=secret"},
		{"The same with a 256-bit exponent", "op=short"},
		{"One RSA signature, with one key for all", "op=rsa"},
		{"The same with 100 keys", "op=keys"},
		{"A new modulus, and one power on a vector", "op=moduli"},
		{"The same among 200 callers of secret powers", "op=modulus"},
	},
	columns: []column{countOf("Callers", ""), rateOf("Calls a second", ""), percentile("Median latency", 1), percentile("99th percentile", 2)},
}

var latencies = regexp.MustCompile(`median (.+), 99th percentile (.+),`)

// percentile is the first or the second latency in a row's note.
func percentile(title string, place int) column {
	return column{title, func(c *cell) string {
		if found := latencies.FindStringSubmatch(c.find("").note); found != nil {
			return found[place]
		}
		return ""
	}}
}

var vectors = table{
	corner: "Work | Modulus",
	rows: []row{
		{"x·y | 2048", "op=mul"},
		{"1/x | 2048", "op=inverse"},
		{"g^y from a table | 4096", "op=fixed"},
		{"The same for secret y | 4096", "op=fixed-secret"},
		{"g^a·h^b·y^−c | 4096", "op=proofs"},
		{"Separate powers, by `ModExp` | 4096", "op=separate"},
		{"Their product, by `MultiExp` | 4096", "op=multiexp"},
	},
	columns: []column{
		rateOf("GPU", "series=gpu-auto"),
		rateOf("montgpu on the CPU", "series=cpu-auto"),
		rateOf("GMP", "series=gmp"),
		rateOf("`math/big`", "series=math/big"),
	},
}

var paillier = table{
	corner: "Work | An item | Key",
	rows: []row{
		{"Encrypt floats, randomness included | A ciphertext | 2048", "op=encrypt bits=2048"},
		{" | | 4096", "op=encrypt bits=4096"},
		{"Decrypt to floats | A ciphertext | 2048", "op=decrypt bits=2048"},
		{" | | 4096", "op=decrypt bits=4096"},
		{"Histogram of 20 features and 32 bins | A ciphertext added | 2048", "op=histogram bits=2048"},
		{"20 rows of 32-bit integers times the array | A term | 2048", "op=matrix bits=2048"},
	},
	columns: []column{rateOf("GPU", "series=tensor"), rateOf("montgpu on the CPU", "series=cpu-auto"), rateOf("GMP", "series=gmp")},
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

var protocols = table{
	corner: "Step",
	rows: []row{
		{"Encrypt a million pairs of gradients", "op=encrypt-public"},
		{"The same by the key holder", "op=encrypt-private"},
		{"Their histograms over 50 features and 256 bins", "op=histograms"},
		{"One tree of depth 5, with encryption and bytes both ways", "op=tree"},
		{"`c @ w`, on 1,000 encrypted rows of 10", "op=c@w"},
		{"`X.T @ c`, on 10 million floats with declared bits", "op=floats@c"},
	},
	columns: []column{show("Time", duration, measured("ms", "").times(1e6))},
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

var curves = table{corner: "Bits", labels: "b1=11000", rows: byBits(250, 500, 1000, 2000, 3000), columns: []column{
	rateOf("Stage 1, whole call", "op=stage1"),
	kernelRateOf("Its kernels alone", "op=stage1"),
	show("GMP-ECM", report.Scaled, gmpECMRate.quantity),
	show("Stage 2 over stage 1, by kernel time", hundredths, func(c *cell) float64 {
		return measured(kernelTime, "op=ecm").over(measured(kernelTime, "op=stage1"))(c) - 1
	}),
}}

var aes = table{
	corner: "Mode | Data | Runs on",
	rows: []row{
		{"CTR | on the GPU | CUDA", "mode=ctr data=device series=cuda"},
		{" | | OpenCL", "mode=ctr data=device series=opencl"},
		{" | pinned | CUDA", "mode=ctr data=pinned series=cuda"},
		{" | ordinary | CUDA", "mode=ctr data=pageable series=cuda"},
		{" | | `crypto/aes`, all cores", "mode=ctr data=pageable series=cpu"},
		{"GCM, sealing | pinned | CUDA", "mode=gcm data=pinned series=cuda"},
		{" | ordinary | CUDA", "mode=gcm data=pageable series=cuda"},
		{" | | `crypto/aes`, one core", "mode=gcm data=pageable series=crypto/aes"},
		{"CBC, decrypting | pinned | CUDA", "mode=cbc data=pinned series=cuda"},
		{" | ordinary | `crypto/aes`, all cores", "mode=cbc data=pageable series=cpu"},
	},
	columns: []column{
		gigabytes("64 KiB", "count=65536"), gigabytes("1 MiB", "count=1048576"),
		gigabytes("16 MiB", "count=16777216"), gigabytes("256 MiB", "count=268435456"),
	},
}

func gigabytes(title, labels string) column {
	return show(title, tenths, measured(callRate, labels).times(1e-9))
}
