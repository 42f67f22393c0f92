package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/montgpu/montgpu/cmd/internal/terms"
)

// screenWidth is the most columns that a summary takes.
const screenWidth = 100

// summaryLine is a line of a summary, which shows the quickest of some series at each count.
type summaryLine struct {
	name, device string
	series       []string
}

// The lines of a summary with a GPU and without one. The libraries follow.
var (
	linesWithGPU = []summaryLine{
		{"coarse", "GPU", []string{"coarse"}},
		{"fine", "GPU", []string{"fine"}},
		{"best strategy", "GPU", []string{"coarse", "warp", "fine", "tensor"}},
		{"best strategy", "CPU", []string{"cpu-coarse", "cpu-fine"}},
	}
	linesWithoutGPU = []summaryLine{
		{"cpu-coarse", "CPU", []string{"cpu-coarse"}},
		{"cpu-fine", "CPU", []string{"cpu-fine"}},
	}
)

// WriteSummary writes one screen: for each panel the time of a batch by the main series, and where each wins.
func (r *Report) WriteSummary(w io.Writer) error {
	paragraphs := []string{wrapped(r.Machine...), r.legend()}
	for _, panel := range groups(r.Rows, byPanel) {
		title := fmt.Sprintf("%s, %d bits: the time of a batch of so many items", panel[0].Suite, panel[0].Bits)
		crossing := cmp.Or(coarseAgainstFine(panel, "GPU", ""), coarseAgainstFine(panel, "CPU", "cpu-"))
		paragraphs = append(paragraphs, title+"\n"+summaryTable(panel)+"\n"+wrapped(crossing, winners(panel)))
	}
	_, err := fmt.Fprintf(w, "%s\nA dash is a batch that would take too long. 'montbench --table -' shows every row.\n", strings.Join(paragraphs, "\n"))
	return err
}

// legend explains the words of a summary, and says if fine is missing from it.
func (r *Report) legend() string {
	const item = "An item is one power, x^y mod m.\n"
	switch {
	case ranOnGPU(r.Rows):
		return item + terms.OnGPU
	case len(rowsOf(r.Rows, "cpu-fine")) == 0:
		return item + terms.OnCPU + "Fine was not run: on a CPU it needs AVX2.\n"
	}
	return item + terms.OnCPU
}

func ranOnGPU(rows []Row) bool { return len(rowsOf(rows, "coarse", "warp")) > 0 }

// wrapped returns the sentences that are not empty, each on lines of its own.
func wrapped(sentences ...string) string {
	var out strings.Builder
	for _, s := range sentences {
		for line := range strings.Lines(text.WrapSoft(s, screenWidth)) {
			out.WriteString(strings.TrimSpace(line) + "\n")
		}
	}
	return out.String()
}

func rowsOf(panel []Row, series ...string) []Row {
	return slices.DeleteFunc(slices.Clone(panel), func(r Row) bool { return !slices.Contains(series, r.Series) })
}

func summaryTable(panel []Row) string {
	lines := linesWithGPU
	if !ranOnGPU(panel) {
		lines = linesWithoutGPU
	}
	library := summaryLine{"GMP", "CPU", []string{"gmp"}}
	if len(rowsOf(panel, "gmp")) == 0 {
		library = summaryLine{"math/big", "CPU", []string{"math/big"}}
	}

	counts := groups(timed(panel), byCount)
	header, flushRight := table.Row{"", "on"}, []int(nil)
	for _, rows := range counts {
		header = append(header, rows[0].Count)
		flushRight = append(flushRight, len(header))
	}
	t := NewTable(header, flushRight...)
	var untimed []string
	for _, line := range append(slices.Clone(lines), library) {
		own := rowsOf(panel, line.series...)
		if len(timed(own)) > 0 {
			t.AppendRow(line.cells(counts))
		} else if len(own) > 0 {
			untimed = append(untimed, text.Snip(fmt.Sprintf(" %s  %s  %s", line.name, line.device, own[0].Note), screenWidth, "…"))
		}
	}
	if t.Length() > 0 {
		untimed = slices.Insert(untimed, 0, t.Render())
	}
	return strings.Join(untimed, "\n")
}

// cells has a dash where a batch was too slow to be timed.
func (l summaryLine) cells(counts [][]Row) table.Row {
	cells := table.Row{l.name, l.device}
	for _, rows := range counts {
		cell := "-"
		if own := rowsOf(rows, l.series...); len(own) > 0 {
			cell = Duration(quickest(own).Time.Median())
		}
		cells = append(cells, cell)
	}
	return cells
}

// winners says which series is the quickest at which counts.
func winners(panel []Row) string {
	chosen := slices.DeleteFunc(timed(panel), func(r Row) bool { return r.Role == Automatic })
	all := leads(chosen)
	if len(all) == 0 {
		return ""
	}
	var phrases []string
	for _, l := range all {
		phrases = append(phrases, fmt.Sprintf("%s %v", l.last.Series, l))
	}
	last := all[len(all)-1].last
	return fmt.Sprintf("Quickest: %s, with %s a second.", strings.Join(phrases, ", "), Scaled(last.Time.Rate(last.Count)))
}
