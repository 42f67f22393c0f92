package soak

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

// samples is how many lines of progress a whole duration has.
const samples = 12

func (s *soak) printHeading() {
	var names []string
	for _, e := range s.Engines {
		names = append(names, e.Name)
	}
	length := s.Duration.String()
	if s.Results > 0 {
		length = fmt.Sprintf("%d results within %v", s.Results, s.Duration)
	}
	fmt.Fprintf(s.Out, "%d goroutines for %s on %s, against %s\n\n", s.Goroutines, length, strings.Join(names, ", "), s.oracle.Name)
}

// watch prints the counts and the memory at even intervals, until ctx is done.
func (s *soak) watch(ctx context.Context) {
	const layout = "%8v %10v %12v %10v %10v %10v %10v\n"
	fmt.Fprintf(s.Out, layout, "time", "calls", "checked", "mismatches", "RSS MiB", "GPU MiB", "pinned MiB")
	start, ticker := time.Now(), time.NewTicker(max(s.Duration/samples, 100*time.Millisecond))
	defer ticker.Stop()
	for sample := 1; ctx.Err() == nil; sample++ {
		if sample == samples {
			ticker.Stop() // the last line waits for the end
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		var device, pinned int64
		for _, e := range s.Engines {
			stats := e.Arithmetic.Stats()
			device += stats.DeviceBytes
			pinned += stats.PinnedBytes
		}
		total := s.ledger.totalSoFar()
		fmt.Fprintf(s.Out, layout, report.Duration(time.Since(start)), total.calls, total.checked, total.mismatches, residentMiB(), device>>20, pinned>>20)
	}
}

// residentMiB is known on Linux only.
func residentMiB() string {
	var size, resident int
	statm, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(statm), &size, &resident); err != nil {
		return "unknown"
	}
	return strconv.Itoa(resident * os.Getpagesize() >> 20)
}

// printTotals, faults and leftUndone are for when the callers have ended.
func (s *soak) printTotals() {
	s.printAccounts("operation", s.ledger.operations)
	s.printAccounts("engine", s.ledger.engines)

	var fallbacks int64
	for _, e := range s.Engines {
		fallbacks += e.Arithmetic.Stats().Fallbacks
	}
	total := s.ledger.total
	fmt.Fprintf(s.Out, "\n%d results checked (%d distinct) in %d calls: %d mismatches, %d fallbacks to the CPU\n",
		total.checked, total.distinct, total.calls, total.mismatches, fallbacks)
	if c := s.ledger.cancellations; len(c) > 0 {
		fmt.Fprintf(s.Out, "%d calls cancelled: they returned after %s (median), %s (99th percentile), %s (longest)\n",
			len(c), report.Duration(c.Median()), report.Duration(c.Quantile(0.99)), report.Duration(c.Quantile(1)))
	}
}

func (s *soak) printAccounts(kind string, accounts []*account) {
	t := report.NewTable(table.Row{kind, "calls", "cancelled", "refused", "failed", "results", "distinct", "mismatches"}, 2, 3, 4, 5, 6, 7, 8)
	for _, a := range accounts {
		t.AppendRow(table.Row{a.name, a.calls, a.cancelled, a.refused, a.failed, a.checked, a.distinct, a.mismatches})
	}
	fmt.Fprintf(s.Out, "\n%s\n", t.Render())
}

// faults returns what the engines did wrong.
func (s *soak) faults() error {
	var errs []error
	if n := s.ledger.total.mismatches; n > 0 {
		errs = append(errs, fmt.Errorf("%d results were wrong", n))
	}
	if n := s.ledger.total.failed; n > 0 {
		errs = append(errs, fmt.Errorf("%d calls failed", n))
	}
	return errors.Join(errs...)
}

// leftUndone returns what the soak did not get to.
func (s *soak) leftUndone() error {
	var errs []error
	var missing []string
	for _, a := range s.ledger.operations {
		if a.checked == 0 {
			missing = append(missing, a.name)
		}
	}
	if len(missing) > 0 {
		errs = append(errs, fmt.Errorf("these operations gave no result: %s", strings.Join(missing, "; ")))
	}
	switch total := s.ledger.total; {
	case total.failed >= mostFailures:
	case total.checked < s.Results:
		errs = append(errs, fmt.Errorf("the time ran out with %d of %d results checked; give a longer --duration", total.checked, s.Results))
	case total.distinct < s.Distinct:
		errs = append(errs, fmt.Errorf("the time ran out with %d of %d distinct results checked; give a longer --duration", total.distinct, s.Distinct))
	}
	return errors.Join(errs...)
}
