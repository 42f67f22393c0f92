package figures

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// block is what stands between a page's marks.
type block struct {
	// parts must all have been taken.
	parts []string
	text  func(taken measurements) (string, error)
}

var blocks = map[string]block{
	"headline": {[]string{"latency", "between", "tensor", "rsa", "paillier"}, headline},

	"latency":     tableOf(latency, "latency"),
	"start":       tableOf(firstCall, "start"),
	"between":     tableOf(batches, "between"),
	"middling":    tableOf(middling, "middling"),
	"full-card":   tableOf(fullCardRates, "tensor", "words"),
	"whole-calls": tableOf(wholeCalls, "tensor", "words"),
	"rsa-times":   tableOf(rsaTimes, "rsa"),
	"rsa-rates":   tableOf(rsaRates, "rsa"),
	"serve":       tableOf(serve, "serve"),
	"paillier":    tableOf(paillier, "paillier"),
	"vectors":     tableOf(vectors, "vectors"),
	"gcd":         tableOf(gcds, "shapes"),
	"primes":      tableOf(primes, "primes"),
	"curves":      tableOf(curves, "curves"),
	"aes":         tableOf(aes, "aes"),
	"python":      tableOf(python, "python"),
	"protocols":   tableOf(protocols, "protocols"),
	"network":     tableOf(network, "paillier"),
	"cpu":         tableOf(cpuRatios, "avx2", "ifma"),
	"timing":      tableOf(timing, "timing"),
	"stacks":      tableOf(stacks, "load"),
	"soak":        {[]string{"soak"}, soakTotal},
}

// tableOf is a table, followed by where its cells come from.
func tableOf(t table, parts ...string) block {
	return block{parts, func(taken measurements) (string, error) {
		l := taken.lookup()
		text, err := t.markdown(l)
		var commands []string
		for _, r := range l.found {
			commands = append(commands, r.command)
		}
		return text + "\n\n" + taken.caption(commands...), err
	}}
}

// soakTotal is the line of the soak's log that adds it all up.
func soakTotal(taken measurements) (string, error) {
	run := taken[0].Runs[0]
	total := regexp.MustCompile(`(?m)^\d+ results checked .*`).FindString(run.Text)
	if total == "" {
		return "", errors.New("the soak's log has no total")
	}
	return "> " + total + "\n\n" + taken.caption(run.Command), nil
}

// caption is one line with the command, the machine and the files. Several commands go by the names of their parts.
func (all measurements) caption(commands ...string) string {
	var names, files []string
	for _, m := range all {
		name := path.Base(m.File())
		names, files = append(names, m.Name), append(files, fmt.Sprintf("[%s](figures/%s)", name, name))
	}
	command := "scripts/figures " + strings.Join(names, " ")
	if one := slices.Compact(slices.Sorted(slices.Values(commands))); len(one) == 1 {
		command = one[0]
	}
	return fmt.Sprintf("From `%s`, on %s: %s.", command, all.machines(), strings.Join(files, ", "))
}

// machines names the cards that the parts were taken on, or for the CPU's parts the processors.
func (all measurements) machines() string {
	var names []string
	for _, m := range all {
		name, _, _ := strings.Cut(m.hardware("GPU 0: "), ",")
		if m.OnCPU {
			name, _, _ = strings.Cut(m.hardware("CPU: "), ",")
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}
