package ecm

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// queueOf returns one with a search of each count. Search i is modulo 2i + 3.
func queueOf(t *testing.T, counts ...int) (*Queue, []*Search) {
	program, err := NewProgram(t.Context(), 1000, 200_000)
	require.NoError(t, err)
	var searches []*Search
	for i, count := range counts {
		searches = append(searches, &Search{N: big.NewInt(int64(2*i + 3)), FirstSigma: 1, Count: count})
	}
	return program.Queues(searches)[0], searches
}

// pretend moves a leg's curves to its end, takes those that have finished, and returns how many of each search it had.
func pretend(q *Queue, w Wave) map[int]int {
	leg, counts := q.Next(w), map[int]int{}
	for _, c := range leg.Curves {
		leg.Store(c, 1, func([]big.Word, Slot) {})
		counts[int(c.N.Int64()-3)/2]++
	}
	q.Settle(func(drawn []*Search) {
		for _, s := range drawn {
			s.Take(s.Finished(q.Program))
		}
	})
	return counts
}

const wholeCurve = 1 << 30

func TestSearchesShareAWave(t *testing.T) {
	for name, c := range map[string]struct {
		counts       []int
		curves, unit int
		want         map[int]int
	}{
		"evenly":                   {[]int{96, 96, 96}, 30, 1, map[int]int{0: 10, 1: 10, 2: 10}},
		"all, where all fit":       {[]int{96, 5, 96}, 1000, 1, map[int]int{0: 96, 1: 5, 2: 96}},
		"what another leaves":      {[]int{2, 96}, 30, 1, map[int]int{0: 2, 1: 28}},
		"the first, if many":       {[]int{9, 9, 9, 9}, 2, 1, map[int]int{0: 1, 1: 1}},
		"in whole units":           {[]int{96, 96, 96}, 128, 64, map[int]int{0: 64, 1: 64}},
		"a short one fills a unit": {[]int{3, 96, 96}, 128, 64, map[int]int{0: 3, 1: 64}},
	} {
		q, _ := queueOf(t, c.counts...)
		assert.Equal(t, c.want, pretend(q, Wave{c.curves, c.unit, wholeCurve}), name)
	}
}

func TestLongSearchesEndInOrder(t *testing.T) {
	q, searches := queueOf(t, 5000, 5000, 5000)
	for searches[0].Left() > 0 {
		pretend(q, Wave{16, 1, wholeCurve})
	}
	assert.Less(t, searches[2].Tried, 100)
	assert.Equal(t, searches[1].Left()+searches[2].Left(), q.Curves())
}

func TestASearchThatSplitsLeavesItsRoomToTheOthers(t *testing.T) {
	q, searches := queueOf(t, 96, 96)
	q.Next(Wave{8, 1, wholeCurve})
	q.Settle(func([]*Search) {
		searches[0].Factor = big.NewInt(3)
		searches[0].Take(1)
	})
	assert.Equal(t, 96, q.Curves())
	assert.Equal(t, map[int]int{1: 8}, pretend(q, Wave{8, 1, wholeCurve}))
}

func TestAWiderWaveCatchesUpAndThenRunsAsOne(t *testing.T) {
	q, searches := queueOf(t, 100)
	pretend(q, Wave{4, 1, q.Rounds() / 2})
	assert.InDelta(t, 98, q.WorkLeft(), 0.5)
	assert.Equal(t, map[int]int{0: 60}, pretend(q, Wave{64, 1, wholeCurve}))
	assert.Zero(t, searches[0].Tried)
	assert.Equal(t, map[int]int{0: 64}, pretend(q, Wave{64, 1, wholeCurve}))
	assert.InDelta(t, 36, q.WorkLeft(), 0)
}
