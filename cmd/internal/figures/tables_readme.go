package figures

import (
	"fmt"
	"strings"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

// headline is the README's table. Its cells are sentences, since each row has other peers.
func headline(taken measurements) (string, error) {
	l := taken.lookup()
	c := &cell{l, []string{"bits=2048"}}
	figure := func(of column) string {
		text := of.text(c)
		if text == "" {
			l.err = fmt.Errorf("nothing was measured for %s", of.title)
		}
		return text
	}
	time := func(labels string) string { return figure(timeOf(labels, labels)) }
	rate := func(labels string) string { return figure(rateOf(labels, labels)) }
	kernelRate := func(labels string) string { return figure(kernelRateOf(labels, labels)) }

	lines := []string{markdownRow([]string{"At 2048 bits, on " + taken.machines(), "montgpu", "Beside"}), "|---|---:|---|"}
	for _, cells := range [][]string{
		{
			"One exponentiation", time("part=latency series=fine form=ints"),
			"NVIDIA's CGBN: " + duration(cgbnTime[2048]) + ". montgpu on the host's CPU: " + time("part=latency series=cpu-auto form=ints"),
		},
		{
			"1,024 of them, with a modulus for each", time("part=between series=auto count=1024"),
			"GMP on all the host's cores: " + time("part=between series=gmp count=1024"),
		},
		{
			"Exponentiations a second, with a modulus for each", kernelRate("part=tensor modulus=each form=packed"),
			"CGBN: " + report.Scaled(cgbnRate[2048]),
		},
		{"The same with one modulus for all", kernelRate("part=tensor modulus=one form=packed"), ""},
		{
			"RSA decryptions a second, in constant time", rate("part=rsa series=tensor"),
			"OpenSSL on those cores: " + rate("part=rsa series=openssl"),
		},
		{
			"Paillier encryptions a second", rate("part=paillier op=encrypt series=tensor"),
			"GMP on those cores: " + rate("part=paillier op=encrypt series=gmp"),
		},
	} {
		lines = append(lines, markdownRow(cells))
	}
	return strings.Join(lines, "\n"), l.err
}
