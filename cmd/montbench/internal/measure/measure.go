// Package measure times a trial, and gives no time for one whose results are wrong.
package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	minRuns, maxRuns = 3, 200
	// setupAllowance is added to the limit of a warm-up, which may compile kernels.
	setupAllowance = 20 * time.Second
)

// Budget bounds the time that one row may take.
type Budget struct {
	// Runs is the number of timed runs. If it is zero, runs go on for Time, but
	// there are at least 3 and at most 200.
	Runs int
	Time time.Duration
	// Limit is the longest that a run may take. A slower row is left out.
	Limit time.Duration
}

// Trial is the work of one row. Only Run is timed.
type Trial struct {
	// Predicted, if not zero, lets work that would pass the limit be left out without a run.
	Predicted time.Duration
	// Prepare, if not nil, is called once, unless the trial is left out beforehand.
	Prepare func(context.Context) error
	// Run does the work once, and stops soon after the context is done.
	Run func(context.Context) error
	// Rate, if not nil, stands for Run in work that times itself, and is called once.
	// The row's time is then its count divided by the rate.
	Rate func(context.Context) (Reading, error)
	// Check follows every Run or Rate. It says how many results it compared, and must not
	// be satisfied by those of an earlier run.
	Check func() (checked int, err error)
	// KernelTime, if not nil, returns a running total of the time spent in kernels.
	KernelTime func() time.Duration
	// Close, if not nil, follows the last run, or a Prepare that failed.
	Close func() error
}

// Reading is what work that times itself has found.
type Reading struct {
	PerSecond float64
	Note      string
}

var (
	errLeftOut = errors.New("left out")
	errTooSlow = errors.New("too slow")
)

// LeftOut marks an error, unless it is nil, as a reason to leave a row out, and no failure.
func LeftOut(why error) error {
	if why == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errLeftOut, why)
}

// Row runs a trial once to warm up and then for the budget, and returns row with
// its times, or else with a note that says why it was left out or failed.
func (b Budget) Row(ctx context.Context, row report.Row, trial Trial) report.Row {
	if trial.Predicted > b.Limit {
		row.Note = fmt.Sprintf("left out: predicted %s, limit %s", report.Duration(trial.Predicted), b.Limit)
		return row
	}
	timed := row
	switch err := b.sample(ctx, &timed, trial); {
	case err == nil:
		return timed
	case ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, errTooSlow)):
		row.Note = fmt.Sprintf("left out: %v", context.Cause(ctx))
	case errors.Is(err, errTooSlow):
		row.Note = b.TooSlow()
	case errors.Is(err, errLeftOut):
		row.Note = err.Error()
	case errors.Is(err, montgomery.ErrUnsupported):
		row.Note = LeftOut(err).Error()
	default:
		row.Note, row.Failed = fmt.Sprintf("FAILED: %v", err), true
	}
	return row
}

// TooSlow returns the note of a row that was stopped at the limit.
func (b Budget) TooSlow() string {
	return fmt.Sprintf("left out: a run passed the limit of %s", b.Limit)
}

func (b Budget) sample(ctx context.Context, row *report.Row, trial Trial) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if trial.Close != nil {
		defer func() { err = cmp.Or(trial.Close(), err) }()
	}
	if trial.Prepare != nil {
		if err := trial.Prepare(ctx); err != nil {
			return err
		}
	}
	// Collect earlier rows' garbage first, so that this row is not charged for it.
	runtime.GC()
	if trial.Rate != nil {
		return trial.read(ctx, row)
	}
	if err := trial.once(ctx, b.Limit+setupAllowance, &report.Row{}); err != nil {
		return err
	}
	for start := time.Now(); b.wantsMore(len(row.Time), time.Since(start)); {
		if err := trial.once(ctx, b.Limit, row); err != nil {
			return err
		}
	}
	// Kernels that ran side by side can add up to more than the call took. Such a time is dropped.
	if kernel := row.KernelTime.Median(); kernel == 0 || kernel > row.Time.Median() {
		row.KernelTime = nil
	}
	return nil
}

func (b Budget) wantsMore(runs int, spent time.Duration) bool {
	if b.Runs > 0 {
		return runs < b.Runs
	}
	return runs < minRuns || runs < maxRuns && spent < b.Time
}

// once adds a checked run to row.
func (t Trial) once(ctx context.Context, limit time.Duration, row *report.Row) error {
	kernelTime := t.KernelTime
	if kernelTime == nil {
		kernelTime = func() time.Duration { return 0 }
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	before, start := kernelTime(), time.Now()
	err := t.Run(ctx)
	row.Time = append(row.Time, time.Since(start))
	row.KernelTime = append(row.KernelTime, kernelTime()-before)

	if errors.Is(err, context.DeadlineExceeded) {
		return errTooSlow
	} else if err != nil {
		return err
	}
	row.Checked, err = t.Check()
	return err
}

// read gives row the time of work that times itself.
func (t Trial) read(ctx context.Context, row *report.Row) error {
	reading, err := t.Rate(ctx)
	if err != nil {
		return err
	}
	row.Time = report.Samples{time.Duration(float64(row.Count) / reading.PerSecond * float64(time.Second))}
	row.Note = reading.Note
	row.Checked, err = t.Check()
	return err
}

// Untimed does the work once and checks it.
func (t Trial) Untimed(ctx context.Context) (err error) {
	if t.Rate != nil {
		_, err = t.Rate(ctx)
	} else {
		err = t.Run(ctx)
	}
	if err == nil {
		_, err = t.Check()
	}
	return err
}

// AfterPrepare returns the trial with one more step before it is timed.
func (t Trial) AfterPrepare(step func(context.Context) error) Trial {
	first := t.Prepare
	t.Prepare = func(ctx context.Context) error {
		if first != nil {
			if err := first(ctx); err != nil {
				return err
			}
		}
		return step(ctx)
	}
	return t
}
