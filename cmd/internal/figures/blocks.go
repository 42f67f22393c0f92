package figures

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// block is what stands between a page's marks.
type block struct {
	// parts must all have been taken.
	parts []string
	text  func(taken measurements) (string, error)
}

var blocks = map[string]block{
	"headline": {[]string{"latency", "tensor", "rsa", "paillier"}, func(taken measurements) (string, error) {
		return headline(taken.lookup())
	}},

	"latency":     tableOf(latency, "latency"),
	"full-card":   tableOf(fullCardRates, "tensor", "words"),
	"whole-calls": tableOf(wholeCalls, "tensor", "words"),
	"between":     {[]string{"between"}, findings},
	"shapes":      tableOf(shapes, "shapes"),
	"gcd":         tableOf(gcds, "shapes"),
	"ceilings":    tableOf(ceilings, "words"),
	"rsa-times":   tableOf(rsaTimes, "rsa"),
	"rsa-rates":   tableOf(rsaRates, "rsa"),
	"signer":      tableOf(signer, "signer"),
	"vectors":     tableOf(vectors, "vectors"),
	"paillier":    tableOf(paillier, "paillier"),
	"network":     tableOf(network, "paillier"),
	"python":      tableOf(python, "python"),
	"primes":      tableOf(primes, "primes"),
	"curves":      tableOf(curves, "curves"),
	"long-curves": tableOf(longCurves, "curves"),
	"aes":         tableOf(aes, "aes"),
	"schedules":   tableOf(schedules, "schedules"),
	"timing":      tableOf(timing, "timing"),
	"small-calls": tableOf(smallCalls, "load"),
	"stacks":      tableOf(stacks, "load"),
	"start":       tableOf(firstCall, "start"),
	"pipes":       tableOf(pipes, "pipes"),
	"soak":        {[]string{"soak"}, transcript},

	"cpu":        tableOf(cpuRatios, "avx2", "ifma"),
	"cpu-lone":   tableOf(cpuLone, "avx2", "ifma"),
	"cpu-rsa":    tableOf(cpuRSA, "avx2", "ifma"),
	"cpu-pairs":  tableOf(cpuPairs, "avx2", "ifma"),
	"cpu-timing": tableOf(cpuTiming, "timing-cpu"),
	"cpu-python": tableOf(cpuPython, "python-cpu"),
}

// tableOf is a table, followed by the commands that gave its cells.
func tableOf(t table, parts ...string) block {
	return block{parts, func(taken measurements) (string, error) {
		l := taken.lookup()
		text, err := t.markdown(l)
		used := func(part string, run Run) bool {
			return slices.ContainsFunc(l.found, func(r record) bool { return r.part == part && r.command == run.Command })
		}
		return text + "\n\n" + taken.sources(used), err
	}}
}

func everyRun(string, Run) bool { return true }

// findings says in words what the chart shows.
func findings(taken measurements) (string, error) {
	return "- " + strings.Join(taken[0].Runs[0].Report.Findings(), "\n- ") + "\n\n" + taken.sources(everyRun), nil
}

func transcript(taken measurements) (string, error) {
	return "```text\n" + taken[0].Runs[0].Text + "\n```\n\n" + taken.sources(everyRun), nil
}

// sources names the machine, the date and the file of each part, and lists the commands that were used.
func (all measurements) sources(used func(part string, run Run) bool) string {
	var captions, commands []string
	for _, m := range all {
		machine, _, _ := strings.Cut(m.hardware("GPU 0: "), ",")
		if m.OnCPU {
			machine, _, _ = strings.Cut(m.hardware("CPU: "), ",")
		}
		name := path.Base(m.File())
		captions = append(captions, fmt.Sprintf("[%s](figures/%s): %s, %s.", name, name, machine, m.Date.Format(time.DateOnly)))
		for _, run := range m.Runs {
			if used(m.Name, run) {
				commands = append(commands, run.Command)
			}
		}
	}
	return "From " + strings.Join(captions, " And from ") + "\n\n```sh\n" + strings.Join(commands, "\n") + "\n```"
}
