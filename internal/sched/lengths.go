package sched

import (
	"math"
	"slices"
)

// cells is the size of a table of lengths. Cell i begins at (i/cells)² of the longest.
const cells = 128

// Lengths is the distribution of the number of steps that a task takes.
type Lengths struct {
	longest, mean, deviation float64
	// table[i] is the probability of a length above the middle of cell i, and sums[i]
	// the integral of that probability over the cells before i.
	table, sums *[cells]float64
}

// Tabulate returns the distribution in which a task takes more than t steps with
// probability above(t), and none takes more than the longest.
func Tabulate(longest int, above func(t float64) float64) Lengths {
	l := Lengths{longest: float64(max(1, longest)), table: new([cells]float64), sums: new([cells]float64)}
	var square float64
	for i := range cells {
		from, to := l.longest*float64(i*i)/(cells*cells), l.longest*float64((i+1)*(i+1))/(cells*cells)
		l.table[i], l.sums[i] = above((from+to)/2), l.mean
		l.mean += l.table[i] * (to - from)
		square += l.table[i] * (to*to - from*from)
	}
	l.deviation = math.Sqrt(max(0, square-l.mean*l.mean))
	return l
}

// Sample estimates the distribution of n known lengths from a few of them.
// The longest keeps a probability of 1/n, even if the sample misses it.
func Sample(n, longest int, length func(i int) int) Lengths {
	samples := make([]float64, min(n, 256))
	for i := range samples {
		samples[i] = float64(length(Scattered(i, len(samples), n)))
	}
	slices.Sort(samples)
	return Tabulate(longest, func(t float64) float64 {
		shorter, _ := slices.BinarySearch(samples, t)
		return max(1-float64(shorter)/float64(len(samples)), 1/float64(n))
	})
}

// Scattered cuts [0, n) into equal parts, and returns an index in part i. Its place
// within the part varies, so that a pattern in a batch does not bias a sample.
func Scattered(i, parts, n int) int {
	_, offset := math.Modf(float64(i) * math.Phi)
	return min(n-1, int((float64(i)+offset)*float64(n)/float64(parts)))
}

// above returns the probability that a task takes more than t steps.
func (l Lengths) above(t float64) float64 {
	switch {
	case t <= 0:
		return 1
	case t >= l.longest:
		return 0
	}
	return l.table[l.cell(t)]
}

// beyond returns the mean number of steps that a task takes after its first t.
func (l Lengths) beyond(t float64) float64 {
	i := l.cell(t)
	return max(0, l.mean-l.sums[i]-l.table[i]*(t-l.longest*float64(i*i)/(cells*cells)))
}

func (l Lengths) cell(t float64) int { return int(min(cells-1, cells*math.Sqrt(t/l.longest))) }

// sumAbove approximates the probability that k tasks take more than t steps together.
// It takes the likelier of two cases: the sum, as a normal variable, exceeds t, or one
// task is long enough by itself while the others have the mean length.
func (l Lengths) sumAbove(k, t float64) float64 {
	oneLong := anyOf(k, l.above(t-(k-1)*l.mean))
	if k == 1 || l.deviation == 0 {
		return oneLong
	}
	return max(oneLong, math.Erfc((t-k*l.mean)/(l.deviation*math.Sqrt(2*k)))/2)
}

// anyOf returns the probability of at least one among n independent events of probability p.
func anyOf(n, p float64) float64 {
	if p >= 1 {
		return 1
	}
	return -math.Expm1(n * math.Log1p(-p))
}

// integrate returns the integral of f from 0 to end, from points that lie closest near 0.
func integrate(end float64, points int, f func(t float64) float64) (sum float64) {
	unit := end / float64(points*points)
	for i := range points {
		sum += f(unit*(float64(i*i+i)+0.5)) * unit * float64(2*i+1)
	}
	return sum
}
