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

// Findings says in words what each panel shows.
func (r *Report) Findings() (lines []string) {
	for _, panel := range groups(r.Rows, byPanel) {
		lines = append(lines, fmt.Sprintf("%d bits. %s", panel[0].Bits, strings.Join(findings(panel), " ")))
	}
	return lines
}

// findings says in words what a panel's rows show.
func findings(panel []Row) []string {
	lines := []string{overtaking(panel, "GPU", "coarse", "fine"), overtaking(panel, "CPU", "cpu-coarse", "cpu-fine")}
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

// overtaking finds the count from which coarse stays quicker than fine, among
// those at which both were timed.
func overtaking(panel []Row, device, coarse, fine string) string {
	var fineLeads, coarseLeads int // the last count of fine's, and the first after it
	for _, rows := range groups(timed(panel), byCount) {
		c := slices.IndexFunc(rows, func(r Row) bool { return r.Series == coarse })
		f := slices.IndexFunc(rows, func(r Row) bool { return r.Series == fine })
		switch {
		case c < 0 || f < 0:
		case rows[f].Time.Median() <= rows[c].Time.Median():
			fineLeads, coarseLeads = rows[f].Count, 0
		case coarseLeads == 0:
			coarseLeads = rows[c].Count
		}
	}
	switch {
	case fineLeads > 0 && coarseLeads > 0:
		return fmt.Sprintf("On the %s, coarse overtakes fine between counts of %d and %d.", device, fineLeads, coarseLeads)
	case fineLeads > 0:
		return fmt.Sprintf("On the %s, fine still leads coarse at a count of %d, the largest at which both ran.", device, fineLeads)
	case coarseLeads > 0:
		return fmt.Sprintf("On the %s, coarse already leads fine at a count of %d, the smallest at which both ran.", device, coarseLeads)
	}
	return ""
}
