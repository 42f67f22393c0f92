package measure

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

// sleeper is a trial that takes d, half of it in kernels, and is wrong in run wrongAt.
func sleeper(d time.Duration, wrongAt int) Trial {
	runs := 0
	return Trial{
		Run: func(ctx context.Context) error {
			runs++
			select {
			case <-time.After(d):
			case <-ctx.Done():
			}
			return ctx.Err()
		},
		Check: func() (int, error) {
			if runs == wrongAt {
				return 0, errors.New("wrong")
			}
			time.Sleep(d)
			return 7, nil
		},
		KernelTime: func() time.Duration { return time.Duration(runs) * d / 2 },
	}
}

func TestRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		budget := Budget{Time: 100 * ms, Limit: time.Second}
		measure := func(trial Trial) report.Row { return budget.Row(t.Context(), report.Row{}, trial) }

		row := measure(sleeper(10*ms, 0))
		require.Equal(t, report.Row{
			Time: report.Samples{10 * ms, 10 * ms, 10 * ms, 10 * ms, 10 * ms}, KernelTime: report.Samples{5 * ms, 5 * ms, 5 * ms, 5 * ms, 5 * ms}, Checked: 7,
		}, row)
		require.Len(t, measure(sleeper(900*ms, 0)).Time, minRuns)
		require.Len(t, measure(sleeper(2, 0)).Time, maxRuns)

		sideBySide := sleeper(10*ms, 0)
		half := sideBySide.KernelTime
		sideBySide.KernelTime = func() time.Duration { return 3 * half() }
		require.Nil(t, measure(sideBySide).KernelTime)

		for wrongAt := 1; wrongAt <= 6; wrongAt++ {
			require.Equal(t, report.Row{Note: "FAILED: wrong", Failed: true}, measure(sleeper(10*ms, wrongAt)))
		}
		require.Equal(t, report.Row{Note: budget.TooSlow()}, measure(sleeper(2*time.Second, 0)))
		require.Equal(t, report.Row{Note: "left out: predicted 2.00 s, limit 1s"}, measure(Trial{Predicted: 2 * time.Second}))

		ctx, cancel := context.WithTimeoutCause(t.Context(), 25*ms, errors.New("out of time"))
		defer cancel()
		require.Equal(t, report.Row{Note: "left out: out of time"}, budget.Row(ctx, report.Row{}, sleeper(10*ms, 0)))
	})
}

func TestWorkThatTimesItself(t *testing.T) {
	var failure, wrong, unclosed error
	trial := Trial{
		Rate:  func(context.Context) (Reading, error) { return Reading{PerSecond: 50, Note: "its own"}, failure },
		Check: func() (int, error) { return 3, wrong },
		Close: func() error { return unclosed },
	}
	measure := func() report.Row { return Budget{}.Row(t.Context(), report.Row{Count: 100}, trial) }
	require.Equal(t, report.Row{Count: 100, Time: report.Samples{2 * time.Second}, Note: "its own", Checked: 3}, measure())

	wrong = errors.New("wrong")
	require.Equal(t, report.Row{Count: 100, Note: "FAILED: wrong", Failed: true}, measure())
	failure = LeftOut(errors.New("no such program"))
	require.Equal(t, report.Row{Count: 100, Note: "left out: no such program"}, measure())
	unclosed = errors.New("a leak")
	require.Equal(t, report.Row{Count: 100, Note: "FAILED: a leak", Failed: true}, measure())
}
