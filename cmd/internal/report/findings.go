package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// againstBest compares an automatic row with the quickest forced one of its panel
// and count. The excess is 0.1 if it takes a tenth longer.
func againstBest(row Row, panel []Row) (best Row, excess float64, ok bool) {
	rivals := slices.DeleteFunc(timed(panel), func(r Row) bool { return r.Role != Forced || r.Count != row.Count })
	if row.Role != Automatic || row.Time.Median() <= 0 || len(rivals) == 0 {
		return Row{}, 0, false
	}
	best = quickest(rivals)
	return best, float64(row.Time.Median())/float64(best.Time.Median()) - 1, true
}

func quickest(rows []Row) Row {
	return slices.MinFunc(rows, func(a, b Row) int { return cmp.Compare(a.Time.Median(), b.Time.Median()) })
}

// findings says in words what a panel's rows show.
func findings(panel []Row) []string {
	lines := []string{coarseAgainstFine(panel, "GPU", ""), coarseAgainstFine(panel, "CPU", "cpu-")}
	for _, series := range groups(panel, bySeries) {
		line, worst := "", -1.0
		for _, row := range series {
			if best, excess, ok := againstBest(row, panel); ok && excess > worst {
				worst = excess
				line = fmt.Sprintf("At its worst, %s takes %+.0f%% against the best forced choice: %s, at a count of %d.", row.Series, 100*excess, best.Series, row.Count)
			}
		}
		lines = append(lines, line)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// coarseAgainstFine says where each of the two is the quicker, among the counts at which both were timed.
func coarseAgainstFine(panel []Row, device, prefix string) string {
	var both []Row
	for _, rows := range groups(timed(rowsOf(panel, prefix+"coarse", prefix+"fine")), byCount) {
		if len(rows) == 2 {
			both = append(both, rows...)
		}
	}
	if len(both) == 0 {
		return ""
	}
	var phrases []string
	for _, l := range leads(both) {
		phrases = append(phrases, fmt.Sprintf("%s wins %v", strings.TrimPrefix(l.last.Series, prefix), l))
	}
	return fmt.Sprintf("Between coarse and fine on the %s, %s.", device, strings.Join(phrases, ", and "))
}

// lead is some counts, one after another, at which one series is the quickest.
type lead struct{ first, last Row }

func (l lead) String() string {
	if l.first.Count == l.last.Count {
		return fmt.Sprintf("at %d", l.first.Count)
	}
	return fmt.Sprintf("from %d to %d", l.first.Count, l.last.Count)
}

// leads takes timed rows by rising count.
func leads(rows []Row) (all []lead) {
	for _, rivals := range groups(rows, byCount) {
		best := quickest(rivals)
		if len(all) == 0 || all[len(all)-1].last.Series != best.Series {
			all = append(all, lead{first: best})
		}
		all[len(all)-1].last = best
	}
	return all
}
