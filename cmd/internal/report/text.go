package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// NewTable returns a table in the command's style, with the numbered columns
// (from 1) set flush right.
func NewTable(header table.Row, flushRight ...int) table.Writer {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	t.Style().Options.DrawBorder, t.Style().Options.SeparateColumns = false, false
	t.SuppressTrailingSpaces()
	t.AppendHeader(header)
	var columns []table.ColumnConfig
	for _, n := range flushRight {
		columns = append(columns, table.ColumnConfig{Number: n, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	return t
}

// WriteTable writes a table for each panel, and what it shows.
func (r *Report) WriteTable(w io.Writer) error {
	lines := slices.Clone(r.Machine)
	for _, panel := range groups(r.Rows, byPanel) {
		unit := panel[0].Unit
		t := NewTable(table.Row{unit, "series", "on", "median", "±", "runs", unit + "/s", "kernel", "kernel " + unit + "/s", "code", "note"}, 1, 4, 5, 6, 7, 8, 9)
		t.SuppressEmptyColumns()
		for _, rows := range groups(panel, byCount) {
			t.AppendSeparator()
			for _, row := range rows {
				t.AppendRow(tableRow(row, panel))
			}
		}
		lines = append(append(lines, "", panel[0].String(), t.Render()), findings(panel)...)
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

func tableRow(row Row, panel []Row) table.Row {
	var median, spread, runs, rate, kernel, kernelRate string
	if len(row.Time) > 0 {
		median, runs, rate = Duration(row.Time.Median()), strconv.Itoa(len(row.Time)), Scaled(row.Time.Rate(row.Count))
	}
	if len(row.Time) > 1 {
		spread = fmt.Sprintf("%.1f%%", 100*row.Time.Spread())
	}
	if len(row.KernelTime) > 0 {
		kernel, kernelRate = Duration(row.KernelTime.Median()), Scaled(row.KernelTime.Rate(row.Count))
	}
	note := row.Note
	if best, excess, ok := againstBest(row, panel); ok {
		note = strings.TrimSuffix(fmt.Sprintf("%+.0f%% against %s; %s", 100*excess, best.Series, note), "; ")
	}
	return table.Row{row.Count, row.Series, row.Device, median, spread, runs, rate, kernel, kernelRate, row.Kernel, note}
}

// Duration writes d to three digits.
func Duration(d time.Duration) string {
	return threeDigits(float64(d), " ns", " µs", " ms", " s")
}

// Scaled writes v to three digits, with a prefix such as k or M.
func Scaled(v float64) string { return threeDigits(v, "", " k", " M", " G", " T") }

// threeDigits writes v in the largest of units, each a thousand of the last, that it reaches.
func threeDigits(v float64, units ...string) string {
	for len(units) > 1 && v >= 999.5 {
		v, units = v/1000, units[1:]
	}
	decimals := 0
	if v < 9.995 {
		decimals = 2
	} else if v < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64) + units[0]
}

// WriteCSV writes a line for each row. What was not measured is empty.
func (r *Report) WriteCSV(w io.Writer) error {
	// A spreadsheet would run a cell that starts like a formula.
	words := func(s string) string {
		if s != "" && strings.ContainsRune("=+-@\t\r", rune(s[0])) {
			return "'" + s
		}
		return s
	}
	number := func(v float64) string {
		if v == 0 {
			return ""
		}
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
	records := [][]string{strings.Fields(
		"suite bits variant unit count series device kernel runs median_ns q1_ns q3_ns rate kernel_median_ns kernel_rate estimate_ns checked over_best_percent note")}
	for _, panel := range groups(r.Rows, byPanel) {
		for _, row := range panel {
			overBest := ""
			if _, excess, ok := againstBest(row, panel); ok {
				overBest = fmt.Sprintf("%.1f", 100*excess)
			}
			records = append(records, []string{
				words(row.Suite), strconv.Itoa(row.Bits), words(row.Variant), words(row.Unit), strconv.Itoa(row.Count),
				words(row.Series), words(row.Device), words(row.Kernel), strconv.Itoa(len(row.Time)),
				number(float64(row.Time.Median())), number(float64(row.Time.Quantile(0.25))), number(float64(row.Time.Quantile(0.75))),
				number(row.Time.Rate(row.Count)), number(float64(row.KernelTime.Median())), number(row.KernelTime.Rate(row.Count)),
				number(float64(row.Estimate)), strconv.Itoa(row.Checked), overBest, words(row.Note),
			})
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// WriteBenchstat writes a line for each run, in Go's benchmark format.
func (r *Report) WriteBenchstat(w io.Writer) error {
	var out strings.Builder
	word := func(s string) string { return strings.Join(strings.Fields(s), "_") }
	for _, row := range r.Rows {
		name := fmt.Sprintf("Benchmark%s/bits=%d/%s/count=%d/series=%s",
			strings.ToUpper(row.Suite), row.Bits, row.Variant, row.Count, strings.ReplaceAll(row.Series, "/", "."))
		for i, d := range row.Time {
			fmt.Fprintf(&out, "%s 1 %d ns/op %.1f %s/s", word(strings.ReplaceAll(name, "//", "/")), d, Samples{d}.Rate(row.Count), word(row.Unit))
			if i < len(row.KernelTime) {
				fmt.Fprintf(&out, " %d kernel-ns/op", row.KernelTime[i])
			}
			out.WriteByte('\n')
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}
