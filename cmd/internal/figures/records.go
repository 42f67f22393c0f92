package figures

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

// record is a row of a report or a line of a benchmark, in the one form that tables read.
type record struct {
	// labels say what was measured. A row has such as "modexp", "bits=2048", "modulus=one" and
	// "series=tensor", and a benchmark has the pieces of its name. Both have their part, as "part=latency",
	// and the capability that the card was held to, as "capability=8.0" or "capability=own".
	labels []string
	values map[string]float64
	// note is that of a report's row.
	note string

	command string
}

// The values of a report's row. Times are in nanoseconds, and rates in items a second.
const (
	count      = "count"
	callTime   = "time"
	callRate   = "rate"
	kernelTime = "kernel-time"
	kernelRate = "kernel-rate"
)

// iterations is a benchmark's value beside its metrics.
const iterations = "iterations"

func (m *Measurement) records(part string) (all []record) {
	for _, run := range m.Runs {
		add := func(r record) {
			r.labels = append(r.labels, "part="+part, "capability="+capabilityOf(run.Command))
			r.command = run.Command
			all = append(all, r)
		}
		for _, b := range run.Benchmarks {
			add(b.record())
		}
		if run.Report == nil {
			continue
		}
		for _, row := range run.Report.Rows {
			if len(row.Time) > 0 {
				add(recordOf(row))
			}
		}
	}
	return all
}

func capabilityOf(command string) string {
	_, rest, held := strings.Cut(command, "--capability ")
	if !held {
		return "own"
	}
	return strings.Fields(rest)[0]
}

func (b Benchmark) record() record {
	r := record{labels: strings.Split(b.Name, "/"), values: map[string]float64{iterations: float64(b.Iterations)}}
	maps.Copy(r.values, b.Metrics)
	return r
}

func recordOf(row report.Row) record {
	series := strings.Join(strings.Fields(strings.ReplaceAll(row.Series, ",", "")), "-")
	r := record{note: row.Note}
	r.labels = strings.FieldsFunc(row.Variant, func(c rune) bool { return c == '/' || c == ' ' })
	r.labels = append(r.labels, row.Suite, fmt.Sprint("bits=", row.Bits), fmt.Sprint("count=", row.Count), "series="+series)
	if !slices.Contains(r.labels, "one-exponent") {
		r.labels = append(r.labels, "own-exponents")
	}
	r.values = map[string]float64{
		count:    float64(row.Count),
		callTime: float64(row.Time.Median()),
		callRate: row.Time.Rate(row.Count),
	}
	if len(row.KernelTime) > 0 {
		r.values[kernelTime] = float64(row.KernelTime.Median())
		r.values[kernelRate] = row.KernelTime.Rate(row.Count)
	}
	return r
}

// has reports whether the record has all of some labels.
func (r record) has(labels []string) bool {
	return !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(r.labels, label) })
}
