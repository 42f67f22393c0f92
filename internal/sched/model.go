package sched

import "math"

// The model has one rule: a warp takes a step for as long as any of its workers
// is busy, and a step takes longer the more warps share a multiprocessor. Times
// are in nanoseconds, and the constants are fitted to an H100.
const (
	// schedulers is the number of warps that a multiprocessor runs side by side.
	schedulers = 4
	// firstLaunch is the cost of a launch that does nothing, and nextLaunch that of
	// one that has to wait for the host to count the survivors of the last.
	firstLaunch, nextLaunch = 20e3, 45e3
	// The points of an integral over a whole distribution, and over a round.
	finePoints, roughPoints = 64, 8
)

func (m Model) warpsOf(workers float64) float64 { return math.Ceil(workers / float64(m.Width)) }

// resident returns how many warps the GPU holds.
func (m Model) resident() float64 { return float64(m.Warps * m.Multiprocessors) }

// step returns the time in which the given number of warps each make a step. For few
// warps it is Latency. For many it is the sum of their Share on each multiprocessor.
func (m Model) step(warps float64) float64 {
	busy := m.Share * warps / float64(m.Multiprocessors)
	return math.Sqrt(math.Hypot(m.Latency*m.Latency, busy*busy))
}

func (m Model) stepsInLaunch(warps float64) int {
	return m.StepsPerLaunch(duration(m.step(min(warps, m.resident()))))
}

// sparse reports whether warps are so few that they hardly slow each other. Compacting them gains nothing.
func (m Model) sparse(warps float64) bool {
	return m.Share*warps <= m.Latency*float64(m.Multiprocessors)
}

func (m Model) roundLength(round int, warps float64) int {
	if m.sparse(warps) {
		return m.stepsInLaunch(warps)
	}
	return min(round, m.stepsInLaunch(warps))
}

// drain returns the time until warps that start together have all stopped, which is
// within `end` steps. A worker is still busy after t steps with probability busy(t).
func (m Model) drain(warps, end float64, points int, busy func(t float64) float64) float64 {
	return integrate(end, points, func(t float64) float64 {
		running := anyOf(float64(m.Width), busy(t))
		return anyOf(warps, running) * m.step(warps*running)
	})
}

// meanSteps returns the mean number of steps that one warp runs. Its arguments are drain's.
func (m Model) meanSteps(end float64, points int, busy func(t float64) float64) float64 {
	return integrate(end, points, func(t float64) float64 { return anyOf(float64(m.Width), busy(t)) })
}

// rounds plans Rounds, and Static, whose rounds are as long as a launch may be.
func (m Model) rounds(s Schedule, l Lengths, n, round int) Settings {
	full := m.resident()
	steps := float64(m.stepsInLaunch(full))
	waves := max(1, math.Floor(steps/max(1, m.meanSteps(min(float64(round), steps, l.longest), finePoints, l.above))))
	plan := Settings{Schedule: s, Refill: m.Width, Round: round, Slice: int(min(waves*full*float64(m.Width), math.MaxInt32))}

	total := firstLaunch - nextLaunch
	for at := 0.0; at == 0 || float64(n)*l.above(at) >= 0.5; {
		warps := m.warpsOf(float64(n) * l.above(at))
		length, points := l.longest-at, finePoints
		if limit := float64(m.roundLength(round, warps)); limit < length && !m.sparse(warps) {
			length, points = limit, roughPoints
		}
		busy := func(t float64) float64 { return l.above(at+t) / l.above(at) }
		// A warp that does not fit at first takes the place of one that has stopped.
		later := max(0, warps-full)
		total += nextLaunch + m.Switch*m.step(warps) + m.drain(warps-later, length, points, busy) +
			later*m.meanSteps(length, points, busy)*m.step(full)/full
		at += length
	}
	plan.Time = duration(total)
	return plan
}

// strided plans Strided. A worker runs for the sum of the lengths of its tasks.
func (m Model) strided(l Lengths, n, workers int) Settings {
	warps := m.warpsOf(float64(workers))
	each, longer := math.Modf(float64(n) / float64(workers))
	most := each + math.Ceil(longer)
	end := (most-1)*l.mean + l.longest + 5*l.deviation*math.Sqrt(most-1)
	steps := m.drain(warps, end, finePoints, func(t float64) float64 {
		return (1-longer)*l.sumAbove(each, t) + longer*l.sumAbove(each+1, t)
	})
	// If the tasks have one length, a warp switches all its workers to new tasks at once.
	// Otherwise it pays for a switch whenever one task ends.
	switches := 1 + (float64(n)/float64(workers)-1)*max(1, l.spread()*min(float64(m.Width), l.mean))
	total := firstLaunch + steps*m.mixed(l, n, workers) + switches*m.Switch*m.step(warps)
	return Settings{Schedule: Strided, Workers: workers, Refill: 1, Time: duration(total)}
}

// queue plans Queue. Until the tasks run out, every worker is busy or waiting for a refill.
func (m Model) queue(l Lengths, n, workers int) Settings {
	plan := Settings{Schedule: Queue, Workers: workers}
	warps := m.warpsOf(float64(workers))
	width := float64(m.Width)
	cost := math.Inf(1) // of a task, in steps of a warp
	for refill := 1; refill <= m.Width; refill *= 2 {
		idle := l.spread() * float64(refill-1) / 2
		if c := l.mean/(width-idle) + m.Switch/float64(refill); c < cost {
			cost, plan.Refill = c, refill
		}
	}
	// The last task is handed out after `elapsed` steps. The tasks then running are partly
	// done, and are more often long than short. busy(t) is the probability that one runs for t
	// more steps. That remaining work is timed by drain, and the rest at `cost` for each task.
	elapsed := float64(n-workers) / float64(workers) * l.mean
	busy := func(t float64) float64 {
		held := min(1, (l.beyond(t)-l.beyond(t+elapsed))/l.mean+l.above(t+elapsed))
		return l.spread()*held + (1-l.spread())*l.above(t)
	}
	queued := max(0, float64(n)-float64(workers)*integrate(l.longest, finePoints, busy)/l.mean)
	steps := queued*cost*m.step(warps)/warps + m.drain(warps, l.longest, finePoints, busy)
	plan.Time = duration(firstLaunch + steps*m.mixed(l, n, workers) + m.Switch*m.step(warps))
	return plan
}

// spread is 0 if the tasks of a warp end together, and 1 if they end at unrelated times.
func (l Lengths) spread() float64 { return min(1, 4*l.deviation/l.mean) }

// mixed returns the factor by which steps are slower when workers run several tasks
// each, so that the tasks of a warp begin at different times.
func (m Model) mixed(l Lengths, n, workers int) float64 {
	if n == workers {
		return 1
	}
	return 1 + m.Mixed*l.spread()
}
