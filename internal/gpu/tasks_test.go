package gpu

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/sched"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/kernels"
)

// onTaskKernels runs a test for every kernel of a family on a GPU, and for some on the
// emulator. Under -short it has only the first of those.
func onTaskKernels(t *testing.T, family []*kernels.TaskKernel, emulated []int, test func(*testing.T, *Backend, *kernels.TaskKernel)) {
	for _, k := range family {
		at := slices.Index(emulated, k.Bits)
		if testing.Short() && at != 0 {
			continue
		}
		t.Run("GPU/"+k.Name, func(t *testing.T) {
			t.Parallel()
			test(t, openFirst(t, device.CUDA{}), k)
		})
		if at >= 0 {
			t.Run("emulator/"+k.Name, func(t *testing.T) {
				t.Parallel()
				test(t, openFirst(t, emulator.New(t, emulator.Hopper())), k)
			})
		}
	}
}

// underEverySchedule runs a fresh set of n tasks by each schedule, with few workers,
// and on a card that seems so slow that every launch is cut short.
func underEverySchedule(t *testing.T, b *Backend, f *taskFamily, k *kernels.TaskKernel, n int, fresh func() (set taskSet, check func(what string))) {
	first := b.catalogs[0].Card
	_, err := tasks{family: f, kernel: k}.ready(t.Context(), first)
	require.NoError(t, err)
	slow := first.ClockKHz * 7 / card.StepsPerLaunch(time.Duration(f.model(first.Device, k).Latency))
	for _, clock := range []int{first.ClockKHz, max(1, slow)} {
		first.ClockKHz = clock
		width, block := 32/k.Lanes, k.Threads/k.Lanes
		for _, plan := range []sched.Settings{
			{Schedule: sched.Static, Refill: width, Round: math.MaxInt32, Slice: block + 1},
			{Schedule: sched.Strided, Refill: 1, Workers: block},
			{Schedule: sched.Queue, Refill: max(1, width/8), Workers: block},
			{Schedule: sched.Rounds, Refill: width, Round: 5, Slice: n},
		} {
			set, check := fresh()
			all := tasks{family: f, kernel: k, set: set, chunkBytes: chunkBytes, plan: &plan}
			_, err := all.run(t.Context(), []*card.Card{first}, batch.Indices(n))
			require.NoError(t, err)
			check(plan.Schedule.String())
		}
	}
}

func TestSquaringsUnderEverySchedule(t *testing.T) {
	onTaskKernels(t, kernels.Squarings, []int{256}, func(t *testing.T, b *Backend, k *kernels.TaskKernel) {
		source, steps := rand.New(rand.NewPCG(1, 1)), make([]int, 500)
		for i := range steps {
			steps[i] = int(5 * source.ExpFloat64())
		}
		s := NewSquarings(k, steps)
		underEverySchedule(t, b, squaringsFamily, k, len(steps), func() (taskSet, func(string)) {
			return s, func(what string) { assert.Equal(t, -1, slices.IndexFunc(batch.Indices(len(steps)), s.Wrong), what) }
		})
		assert.True(t, s.Wrong(0), "a result was good for two checks")
	})
}

func TestWalksEndAsOnTheCPU(t *testing.T) {
	onTaskKernels(t, kernels.Rho, []int{86, 56, 128}, func(t *testing.T, b *Backend, k *kernels.TaskKernel) {
		random := bigref.NewGenerator(uint64(k.Bits))
		nextPrime := func(n *big.Int) *big.Int {
			for n.SetBit(n, 0, 1); !n.ProbablyPrime(0); {
				n.Sub(n, big.NewInt(2))
			}
			return n
		}
		var begun, want []small.Walk
		for i := 0; len(begun) < 150; i++ {
			// Some end at once, some run out of budget, and some are at the kernel's largest size.
			p := nextPrime(random.Hard(22 + i%7))
			largest := new(big.Int).Lsh(big.NewInt(1), uint(k.Bits-i%2*(i%24%(k.Bits-50))))
			q := nextPrime(largest.Sub(largest.Quo(largest, p), big.NewInt(2)))
			w := small.NewWalk(small.FromBig(q.Mul(q, p)), uint64(8+i%9)*small.Block)
			w.Advance(t.Context(), small.WholeBlocks)
			if !w.Done() {
				begun = append(begun, w)
				w.Advance(t.Context(), math.MaxUint64)
				want = append(want, w)
			}
		}
		found := len(slices.DeleteFunc(slices.Clone(want), func(w small.Walk) bool { return w.Factor == small.Uint{} }))
		require.True(t, found > 20 && found < 130, found)

		underEverySchedule(t, b, rhoFamily, k, len(begun), func() (taskSet, func(string)) {
			set := &walks{limbs: limbsOf(k)}
			for _, w := range begun {
				set.all = append(set.all, new(w))
			}
			return set, func(what string) {
				for i, w := range set.all {
					require.Equal(t, want[i], *w, "%s, walk %d", what, i)
				}
			}
		})
	})
}

// someSquarings returns n short tasks, and the offer that runs them.
func someSquarings(b *Backend, n int) (*Squarings, engine.Offer) {
	k := kernels.Squarings[0]
	s := NewSquarings(k, slices.Repeat([]int{3, 0, 1, 7}, n/4))
	return s, b.taskOffer(tasks{family: squaringsFamily, kernel: k, set: s, chunkBytes: chunkBytes}, n, 1)
}

func TestTasksFitTheMemoryAndShareTheCards(t *testing.T) {
	little := emulator.Hopper()
	little.Memory = 20 << 10
	for name, c := range map[string]struct {
		cards []emulator.Card
		limit int64
	}{
		"a low limit":       {[]emulator.Card{emulator.Hopper()}, 16 << 10},
		"a limit too high":  {[]emulator.Card{little}, 1 << 30},
		"two unequal cards": {[]emulator.Card{emulator.Hopper(), emulator.Small()}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			driver := emulator.New(t, c.cards...)
			devices, _ := driver.Devices()
			b := New(driver, devices, c.limit)
			defer func() { assert.NoError(t, b.Close()) }()
			s, offer := someSquarings(b, 600)
			left, err := offer.Run(t.Context(), batch.Indices(600))
			require.NoError(t, err)
			assert.Empty(t, left)
			assert.Equal(t, -1, slices.IndexFunc(batch.Indices(600), s.Wrong))
			assert.Positive(t, driver.Launches(len(devices)-1))
		})
	}
}

func TestTasksAreStoredOrLeftAfterAnyFailure(t *testing.T) {
	var countdown atomic.Int64
	driver := emulator.New(t, emulator.Hopper())
	driver.Hook = func(call string, _ int) error {
		if call == "Synchronize" || call == "DestroyEvent" || countdown.Add(-1) != 0 {
			return nil
		}
		return &cuda.Error{Call: call, Code: 1}
	}
	s, offer := someSquarings(openFirst(t, driver), 20)
	for call := int64(1); ; call++ {
		countdown.Store(call)
		left, err := offer.Run(t.Context(), batch.Indices(20))
		reached := countdown.Swap(0) <= 0
		require.Equal(t, reached, err != nil)
		for task := range 20 {
			require.Equal(t, slices.Contains(left, task), s.Wrong(task), "call %d, task %d", call, task)
		}
		if !reached {
			assert.Greater(t, call, int64(5))
			return
		}
	}
}

func TestAWrongTaskKernelIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	driver := emulator.New(t, emulator.Hopper())
	driver.Rewrite = func(file, text string) string {
		if file == "kernels/operations/rho.cu" {
			return strings.Replace(text, "return b == 1;", "return true;", 1)
		}
		return text
	}
	_, err := tasks{family: rhoFamily, kernel: kernels.Rho[0]}.ready(t.Context(), openFirst(t, driver).catalogs[0].Card)
	assert.ErrorIs(t, err, device.ErrSelfTest)
}
