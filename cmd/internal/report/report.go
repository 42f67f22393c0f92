// Package report holds measurements, and writes them as tables, JSON, CSV,
// benchstat text and plots. It knows nothing of what was measured.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// Report is the outcome of one run.
type Report struct {
	Command string    `json:"command"`
	Date    time.Time `json:"date"`
	// Machine describes the hardware and the software, a line for each part.
	Machine []string `json:"machine"`
	Rows    []Row    `json:"rows"`
}

// Panel is the work that some rows have in common: one table, one pair of plots.
type Panel struct {
	Suite string `json:"suite"`
	Bits  int    `json:"bits"`
	// Variant holds the other settings as benchstat writes them, such as
	// "modulus=one/form=packed".
	Variant string `json:"variant,omitempty"`
	// Unit is what Count counts: "items" or "bytes".
	Unit string `json:"unit"`
}

func (p Panel) String() string {
	if p.Variant == "" {
		return fmt.Sprintf("%s, %d bits", p.Suite, p.Bits)
	}
	return fmt.Sprintf("%s, %d bits, %s", p.Suite, p.Bits, p.Variant)
}

// Role says how a row takes part in comparisons.
type Role string

// The roles.
const (
	Automatic Role = "auto"     // is compared with the best Forced row of its count
	Forced    Role = "forced"   // a back end or strategy that the caller chose
	Baseline  Role = "baseline" // another library
)

// Row is one way of doing one batch.
type Row struct {
	Panel
	Count  int    `json:"count"`
	Series string `json:"series"`
	Role   Role   `json:"role"`
	// Device is "GPU" or "CPU", and Kernel names the code that ran there.
	Device string `json:"device,omitempty"`
	Kernel string `json:"kernel,omitempty"`
	// Estimate is what the engine predicted for Time.
	Estimate time.Duration `json:"estimate_ns,omitempty"`
	// Time is that of whole calls, and KernelTime the part of it that kernels
	// took. A row that was left out, or that failed, has neither.
	Time       Samples `json:"time_ns,omitempty"`
	KernelTime Samples `json:"kernel_time_ns,omitempty"`
	// Checked is how many results of each run were compared with an oracle's.
	Checked int `json:"checked,omitempty"`
	// Note says why there is no time, or what to know about it.
	Note   string `json:"note,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Samples holds a duration for each run.
type Samples []time.Duration

// Median returns the middle sample, or 0 if there is none.
func (s Samples) Median() time.Duration { return s.Quantile(0.5) }

// Quantile interpolates between the sorted samples, for q from 0 to 1.
func (s Samples) Quantile(q float64) time.Duration {
	if len(s) == 0 {
		return 0
	}
	sorted, at := slices.Sorted(slices.Values(s)), q*float64(len(s)-1)
	low, high := sorted[int(at)], sorted[min(int(at)+1, len(s)-1)]
	return low + time.Duration(float64(high-low)*(at-float64(int(at))))
}

// Spread is half the interquartile range, as a share of the median.
func (s Samples) Spread() float64 {
	return float64(s.Quantile(0.75)-s.Quantile(0.25)) / 2 / float64(max(s.Median(), 1))
}

// Rate is count divided by the median, in units a second, or 0 without one.
func (s Samples) Rate(count int) float64 {
	if s.Median() <= 0 {
		return 0
	}
	return float64(count) / s.Median().Seconds()
}

// MarshalJSON adds the medians and rates, so that readers need not compute them.
func (r Row) MarshalJSON() ([]byte, error) {
	type plain Row
	return json.Marshal(struct {
		plain
		Median       time.Duration `json:"median_ns,omitempty"`
		Rate         float64       `json:"rate,omitempty"`
		KernelMedian time.Duration `json:"kernel_median_ns,omitempty"`
		KernelRate   float64       `json:"kernel_rate,omitempty"`
	}{plain(r), r.Time.Median(), r.Time.Rate(r.Count), r.KernelTime.Median(), r.KernelTime.Rate(r.Count)})
}

// WriteJSON writes everything, in the form that [Read] reads.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(r)
}

// Read reads what [Report.WriteJSON] wrote.
func Read(from io.Reader) (*Report, error) {
	var r Report
	err := json.NewDecoder(from).Decode(&r)
	if err == nil && len(r.Rows) == 0 {
		err = errors.New("it has no rows")
	}
	if slices.ContainsFunc(r.Rows, func(row Row) bool {
		return row.Count < 1 || slices.ContainsFunc(slices.Concat(row.Time, row.KernelTime), func(d time.Duration) bool { return d < 0 })
	}) {
		err = errors.New("a row has no count, or a negative time")
	}
	if err != nil {
		return nil, fmt.Errorf("not a report that --json wrote: %w", err)
	}
	return &r, nil
}

// groups splits rows by a key, in the order in which the keys first appear.
func groups[K comparable](rows []Row, key func(Row) K) [][]Row {
	var all [][]Row
	index := map[K]int{}
	for _, row := range rows {
		at, ok := index[key(row)]
		if !ok {
			at, index[key(row)], all = len(all), len(all), append(all, nil)
		}
		all[at] = append(all[at], row)
	}
	return all
}

func byPanel(r Row) Panel   { return r.Panel }
func byCount(r Row) int     { return r.Count }
func bySeries(r Row) string { return r.Series }

// timed returns the rows that have a time, by rising count.
func timed(rows []Row) []Row {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.Time.Median() <= 0 })
	slices.SortStableFunc(rows, func(a, b Row) int { return a.Count - b.Count })
	return rows
}
