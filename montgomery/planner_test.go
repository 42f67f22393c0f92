package montgomery_test

import (
	"context"
	"math/big"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/launches"
	"github.com/montgpu/montgpu/montgomery"
)

// vast is a card beside which any CPU is slow.
func vast() emulator.Card {
	card := emulator.Hopper()
	card.Multiprocessors, card.ClockKHz = 10_000, 1000*card.ClockKHz
	return card
}

// The driver's compiler does not return until the CPU has begun, and the CPU is then cancelled.
func TestTheCPUWorksWhileTheGPUStartsAndCloseDoesNotWaitForIt(t *testing.T) {
	g := newRig(t, montgomery.Config{}, vast())
	compiling, stuck := make(chan struct{}), make(chan struct{})
	defer close(stuck)
	begin := sync.OnceFunc(func() { close(compiling) })
	g.setHook(func(call string) error {
		if call == "Load" {
			begin()
			<-stuck
		}
		return nil
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ctx = montgomery.WithProgress(ctx, func(int, int) {
		<-compiling
		cancel()
	})
	const items = 1_000_000
	x := filled(3, items, 32)
	err := g.ModExpPacked(ctx, x, x, filled(0x55, 1, 256), pack([]*big.Int{allOnes}, 32))
	require.Equal(t, context.Canceled, err)
	require.NoError(t, g.Close())
	assert.Equal(t, 1, g.driver.Contexts(), "it is released when the compiler returns")
}

// Warp is ready, and Coarse would be quicker, but not by enough for any one batch to wait for it.
func TestAQuickerKernelIsSetUpBesideTheWork(t *testing.T) {
	card := emulator.Hopper()
	card.Major = 7 // which leaves it these two
	card.ClockKHz /= 1000
	recorder := launches.Record(emulator.New(t, card))
	e := openOn(t, recorder, onCUDA(montgomery.Auto))
	newBatch(40, 256, 2).check(t, e)
	require.Equal(t, []string{"warp-256"}, recorder.Take())

	b := newBatch(1024, 256, 2)
	b.check(t, e)
	require.Contains(t, recorder.Take(), "warp-256")
	require.Eventually(t, func() bool {
		plan, err := e.Plan(montgomery.Shape{Count: len(b.x), ModulusBits: 256, ExponentBits: 2})
		return err == nil && plan.Strategy == montgomery.Coarse && !plan.Provisional
	}, 20*time.Second, time.Millisecond)
	recorder.Take()
	b.check(t, e)
	assert.Equal(t, []string{"coarse-256"}, recorder.Take())
}

func TestAutoStartsFromTheTensorCoresOfACapability(t *testing.T) {
	for _, c := range []struct {
		major, minor int
		want         montgomery.Strategy
	}{{8, 0, montgomery.Tensor}, {9, 0, montgomery.Tensor}, {10, 3, montgomery.Warp}} {
		card := emulator.Hopper()
		card.Major, card.Minor = c.major, c.minor
		e := openOn(t, emulator.New(t, card), onCUDA(montgomery.Auto))
		plan, err := e.Plan(montgomery.Shape{Count: 100_000, ModulusBits: 2048, ExponentBits: 2048, OneModulus: true})
		require.NoError(t, err)
		assert.Equal(t, c.want, plan.Strategy, "capability %d.%d", c.major, c.minor)
	}
}

// pacedCard has Coarse take `factor` times as long as the model says for one batch, however that is cut into launches.
type pacedCard struct {
	*montgomery.Engine
	driver *emulator.Driver
	batch  testBatch
	shape  montgomery.Shape
	// longest is the longest launch so far.
	longest atomic.Int64
}

func newPacedCard(t *testing.T, factor float64) *pacedCard {
	const (
		expBits = 24
		// These are the places of the schedule's arguments.
		count, window, digits, first, last = 6, 10, 11, 14, 15
	)
	c := &pacedCard{batch: newBatch(256, 256, expBits), shape: montgomery.Shape{Count: 256, ModulusBits: 256, ExponentBits: expBits}}
	var modelled time.Duration
	card := emulator.Hopper()
	card.ClockKHz /= 2000
	card.Time = func(module string, l cuda.Launch) time.Duration {
		if !strings.HasPrefix(module, "coarse") {
			return time.Microsecond
		}
		steps := 1<<l.Args[window] - 1 + l.Args[digits]
		share := float64(l.Args[last]-l.Args[first]) / float64(steps) * float64(l.Args[count]) / float64(c.shape.Count)
		took := time.Duration(factor * share * float64(modelled))
		c.longest.Store(max(c.longest.Load(), int64(took)))
		return took
	}
	c.driver = emulator.New(t, card)
	c.Engine = openOn(t, c.driver, onCUDA(montgomery.Auto))
	require.Equal(t, montgomery.Coarse, c.plan(t).Strategy)
	modelled = c.plan(t).Estimate
	return c
}

func (c *pacedCard) plan(t *testing.T) montgomery.Plan {
	plan, err := c.Plan(c.shape)
	require.NoError(t, err)
	return plan
}

func TestAutoLeavesAKernelThatIsTenTimesSlowerThanItsModel(t *testing.T) {
	c := newPacedCard(t, 10)
	for range 2 {
		require.Equal(t, montgomery.Coarse, c.plan(t).Strategy)
		c.batch.check(t, c.Engine)
	}
	assert.Equal(t, montgomery.Warp, c.plan(t).Strategy)
}

func TestEstimatesAndLaunchesFollowAKernelThatIsTenTimesFasterThanItsModel(t *testing.T) {
	c := newPacedCard(t, 0.1)
	modelled := c.plan(t).Estimate
	launchesOfARun := func() int {
		before := c.driver.Launches(0)
		c.batch.check(t, c.Engine)
		return c.driver.Launches(0) - before
	}
	launchesOfARun()
	cutShort := launchesOfARun()
	assert.InEpsilon(t, modelled/10, c.plan(t).Estimate, 0.05)
	assert.Less(t, launchesOfARun(), cutShort)
}
