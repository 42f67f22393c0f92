package sched

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var model = Model{Multiprocessors: 100, Warps: 32, Width: 32, Latency: 600, Share: 90, Switch: 1, StepsPerLaunch: launchesOf(time.Second)}

func launchesOf(launch time.Duration) func(time.Duration) int {
	return func(step time.Duration) int { return max(1, int(launch/step)) }
}

const workers, mean = 100 * 32 * 32, 256.0

func constant() Lengths { return Tabulate(mean, func(float64) float64 { return 1 }) }

func geometric() Lengths {
	return Tabulate(16*mean, func(t float64) float64 { return math.Exp(-t / mean) })
}

func TestMoments(t *testing.T) {
	assert.InEpsilon(t, mean, geometric().mean, 0.01)
	assert.InEpsilon(t, mean, geometric().deviation, 0.01)
	assert.InDelta(t, 0, constant().deviation, 0.01)

	// Every fourth task is long, which an even sample would see always or never.
	patterned := Sample(1<<16, 100, func(i int) int { return []int{100, 20, 20, 20}[i%4] })
	assert.InEpsilon(t, 40, patterned.mean, 0.1)
}

// A full GPU takes the work divided by its rate, and Static as long as if each task were its warp's longest.
func TestPredictionsMatchTheClosedForms(t *testing.T) {
	const n = 400 * workers
	ideal := n * mean / 32 * model.Share / 100
	for _, s := range All {
		assert.InEpsilon(t, ideal, float64(model.Plan(s, constant(), n).Time), 0.03, s)
	}
	var harmonic float64
	for i := range 32 {
		harmonic += 1 / float64(i+1)
	}
	assert.InEpsilon(t, ideal*harmonic, float64(model.Plan(Static, geometric(), n).Time), 0.03)
	assert.InEpsilon(t, ideal, float64(model.Plan(Queue, geometric(), n).Time), 0.1)
	assert.InEpsilon(t, firstLaunch+mean*model.Latency, float64(model.Plan(Static, constant(), 1).Time), 0.01)
}

func TestThePickDependsOnLengthsCountAndTask(t *testing.T) {
	assert.Equal(t, Static, model.Pick(constant(), 50*workers).Schedule)
	assert.Equal(t, Static, model.Pick(geometric(), 100).Schedule)
	assert.Equal(t, Queue, model.Pick(geometric(), 50*workers).Schedule)
	inStep := model
	inStep.Mixed = 0.3
	assert.Equal(t, Rounds, inStep.Pick(geometric(), 50*workers).Schedule)
}

func TestLaunchesMakeProgressAndAreBounded(t *testing.T) {
	for _, launchTime := range []time.Duration{1, time.Millisecond} {
		m := model
		m.StepsPerLaunch = launchesOf(launchTime)
		for _, lengths := range []Lengths{constant(), geometric(), Sample(1, 0, func(int) int { return 0 })} {
			for _, n := range []int{1, 33, workers + 1, 100 * workers} {
				for _, s := range All {
					plan := m.Plan(s, lengths, n)
					l := m.Launch(plan, n, n)
					assert.Positive(t, plan.Time, "%+v", plan)
					assert.True(t, 0 < l.Workers && l.Workers <= l.Tasks && l.Tasks <= n && l.Steps > 0, "%+v", l)
					assert.True(t, l.Steps == 1 || time.Duration(l.Steps)*m.StepTime(min(l.Workers, workers)) <= launchTime, "%+v", l)
				}
			}
		}
	}
}
