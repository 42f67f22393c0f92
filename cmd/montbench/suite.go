package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
)

// session is one run of a suite. A suite calls expect once, and then measure or
// add for each of its rows.
type session struct {
	budget measure.Budget
	cards  capability
	report report.Report
	bar    *progressbar.ProgressBar
	// sofar is a copy of the report, which may be read while the suite runs.
	sofar atomic.Pointer[report.Report]
}

var defaultBudget = measure.Budget{Time: 200 * time.Millisecond, Limit: 3 * time.Second}

// newSuite makes cmd a suite: it gives it the flags for budgets and outputs, and
// writes the rows that run leaves in the session, even if it is interrupted.
// An error from run is a wrong call, unless it went through failed.
func newSuite(cmd *cobra.Command, budget measure.Budget, run func(context.Context, *session) error) *cobra.Command {
	s, flags := &session{}, cmd.Flags()
	flags.IntVar(&s.budget.Runs, "runs", budget.Runs, "timed runs of each row, after one to warm up (default: as many as --budget allows, from 3 to 200)")
	flags.DurationVar(&s.budget.Time, "budget", budget.Time, "how long to go on timing each row")
	flags.DurationVar(&s.budget.Limit, "limit", budget.Limit, "leave out a row whose one run would take longer")
	out := addOutputFlags(cmd)
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if s.budget.Runs < 0 || s.budget.Time < 0 || s.budget.Limit <= 0 {
			return errors.New("--runs and --budget may not be negative, and --limit must be positive")
		}
		if err := out.check(); err != nil {
			return err
		}
		s.cards = capabilityOf(cmd)
		s.report = report.Report{
			Command: strings.Join(append([]string{"montbench"}, os.Args[1:]...), " "),
			Date:    time.Now().UTC().Truncate(time.Second), Machine: describeMachine(s.cards),
		}
		s.bar = newProgressBar()
		s.sofar.Store(&report.Report{})
		ctx, r := cmd.Context(), &s.report
		ended, err := unlessStuck(ctx, func() error { return run(ctx, s) })
		if !ended {
			r = s.sofar.Load()
		}
		_ = s.bar.Clear()
		if len(r.Rows) == 0 {
			return cmp.Or(failed(context.Cause(ctx)), err, errors.New("the flags leave nothing to measure"))
		}
		return errors.Join(err, failed(errors.Join(out.write(r), failures(r), context.Cause(ctx))))
	}
	return cmd
}

// expect tells the progress bar how many rows there will be.
func (s *session) expect(rows int) { s.bar.ChangeMax(rows) }

// measure times a trial, adds its row and returns it.
func (s *session) measure(ctx context.Context, row report.Row, trial measure.Trial) report.Row {
	s.announce(row)
	row = s.budget.Row(ctx, row, trial)
	s.add(row)
	return row
}

func (s *session) announce(row report.Row) {
	s.bar.Describe(fmt.Sprintf("%d bits × %d, %s", row.Bits, row.Count, row.Series))
}

// add adds a finished row, such as one whose Note says why it was left out.
func (s *session) add(row report.Row) {
	s.report.Rows = append(s.report.Rows, row)
	sofar := s.report
	sofar.Rows = slices.Clone(sofar.Rows)
	s.sofar.Store(&sofar)
	_ = s.bar.Add(1)
}

func failures(r *report.Report) error {
	var errs []error
	for _, row := range r.Rows {
		if row.Failed {
			errs = append(errs, fmt.Errorf("%v, %d %s, %s: %s", row.Panel, row.Count, row.Unit, row.Series, row.Note))
		}
	}
	return errors.Join(errs...)
}

func newProgressBar() *progressbar.ProgressBar {
	return progressbar.NewOptions(1,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false),
		progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
}

func describeMachine(cards capability) []string {
	lines := []string{fmt.Sprintf("CPU: %s, %d threads, %s", processorName(), cores(), runtime.Version())}
	devices, err := montgomery.Devices()
	if err != nil {
		lines = append(lines, "No GPU, so every figure is the CPU's: 'mont devices' says why.")
	}
	for _, d := range devices {
		if d.Err != nil {
			lines = append(lines, fmt.Sprintf("GPU %d: %s, not used: %v", d.Index, d.Name, d.Err))
		} else {
			lines = append(lines, fmt.Sprintf("GPU %d: %s, %d multiprocessors", d.Index, d.Name, d.Multiprocessors))
		}
	}
	if cards.isSet() {
		lines = append(lines, fmt.Sprintf("The engines have only the kernels of capability %v.", cards))
	}
	if _, err := bigref.GMP(); err != nil {
		lines = append(lines, err.Error())
	}
	return lines
}

// processorName returns the model where Linux tells it, and otherwise the platform.
func processorName() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(name)
		}
	}
	return runtime.GOOS + "/" + runtime.GOARCH
}
