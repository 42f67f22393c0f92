package gpu

import (
	"context"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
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
	first := b.cards[0]
	_, err := first.readyForTasks(t.Context(), f, k)
	require.NoError(t, err)
	slow := int(float64(first.ClockKHz) * f.machine(first.Device, k).Latency * 7 / float64(launchTime))
	for _, clock := range []int{first.ClockKHz, max(1, slow)} {
		first.ClockKHz = clock
		width, block := 32/k.Lanes, k.Threads/k.Lanes
		for _, plan := range []sched.Plan{
			{Schedule: sched.Static, Refill: width, Round: math.MaxInt32, Slice: block + 1},
			{Schedule: sched.Strided, Refill: 1, Workers: block},
			{Schedule: sched.Queue, Refill: max(1, width/8), Workers: block},
			{Schedule: sched.Rounds, Refill: width, Round: 5, Slice: n},
		} {
			set, check := fresh()
			require.NoError(t, b.runTasks(t.Context(), &taskRun{family: f, kernel: k, set: set, chunkBytes: chunkBytes, plan: &plan}, indices(n)))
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
			return s, func(what string) { assert.Equal(t, -1, slices.IndexFunc(indices(len(steps)), s.Wrong), what) }
		})
		assert.True(t, s.Wrong(0), "a result was good for two checks")
	})
}

// unevenPowers returns a group of hard items with exponents of every window, and their results.
func unevenPowers(t *testing.T, bits, n, longest int) (g *batch.Group, want []*big.Int) {
	random, job := bigref.NewGenerator(uint64(bits)), &batch.Job{}
	for i := range n {
		m, y := random.Hard(bits-i%3*bits/8), random.Hard(1+i%9)
		if i%8 == 0 {
			y = random.Hard(max(1, longest>>(i/8%8)))
		}
		if m.SetBit(m, 0, 1); i == 1 {
			y = new(big.Int)
		} else if i == 2 {
			m = big.NewInt(1)
		}
		x := random.Unreduced(m)
		job.X.Ints, job.Y.Ints, job.M.Ints = append(job.X.Ints, x), append(job.Y.Ints, y), append(job.M.Ints, m)
		want = append(want, new(big.Int).Exp(new(big.Int).Mod(x, m), y, m))
	}
	job.Out.Ints = make([]*big.Int, n)
	split, err := job.Split(t.Context(), batch.Limits{Modulus: bits, Exponent: longest})
	require.NoError(t, err)
	return batch.Join(split.Groups), want
}

func checkPowers(t *testing.T, g *batch.Group, want []*big.Int, what string) {
	t.Helper()
	for i, got := range g.Job.Out.Ints {
		require.Equal(t, want[i].Text(16), got.Text(16), "%s, item %d", what, i)
	}
	clear(g.Job.Out.Ints)
}

func TestPowersUnderEverySchedule(t *testing.T) {
	onTaskKernels(t, kernels.Power, []int{256, 768}, func(t *testing.T, b *Backend, k *kernels.TaskKernel) {
		longest := 1000
		if k.Lanes > 1 {
			longest = 30
		}
		g, want := unevenPowers(t, k.Bits, k.Threads/k.Lanes*5/4, longest)
		underEverySchedule(t, b, powerFamily, k, g.Count, func() (taskSet, func(string)) {
			return &powers{g, k.Bits / 8}, func(what string) { checkPowers(t, g, want, what) }
		})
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
			if w.Advance(t.Context(), small.WholeBlocks); !w.Done() {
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

func TestTasksFitTheMemoryAndShareTheCards(t *testing.T) {
	little := emulator.Hopper()
	little.Memory = 100 << 10
	for name, c := range map[string]struct {
		cards []emulator.Card
		limit int64
	}{
		"a low limit":       {[]emulator.Card{emulator.Hopper()}, 64 << 10},
		"a limit too high":  {[]emulator.Card{little}, 1 << 30},
		"two unequal cards": {[]emulator.Card{emulator.Hopper(), emulator.Small()}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			driver := emulator.New(t, c.cards...)
			devices, _ := driver.Devices()
			b := New(driver, devices, c.limit)
			defer func() { assert.NoError(t, b.Close()) }()
			g, want := unevenPowers(t, 256, 600, 100)
			left, err := b.RunPowers(t.Context(), g)
			require.NoError(t, err)
			assert.Empty(t, left)
			checkPowers(t, g, want, name)
			assert.Positive(t, driver.Launches(len(devices)-1))
		})
	}
}

func TestTasksAreStoredOrLeftAfterAnyFailure(t *testing.T) {
	var countdown atomic.Int64
	var cancel context.CancelFunc
	var cancels bool
	driver := emulator.New(t, emulator.Hopper())
	driver.Hook = func(call string, _ int) error {
		if call == "Synchronize" || call == "DestroyEvent" || countdown.Add(-1) != 0 {
			return nil
		} else if !cancels {
			return &cuda.Error{Call: call, Code: cuda.CodeNotFound}
		}
		cancel()
		return nil
	}
	b := openFirst(t, driver)
	g, want := unevenPowers(t, 256, 20, 40)
	for call := int64(0); ; call++ {
		ctx, stop := context.WithCancel(t.Context())
		cancel, cancels = stop, call%2 == 1
		countdown.Store(call / 2)
		left, err := b.RunPowers(ctx, g)
		stop()
		b.cards[0].background.Wait()
		assert.Equal(t, err == nil, len(left) == 0)
		reached := countdown.Swap(0) <= 0
		if len(left) > 0 {
			_, err = b.RunPowers(t.Context(), g.Subset(left))
			require.NoError(t, err)
		}
		if checkPowers(t, g, want, "after a failure"); !reached {
			assert.Greater(t, call, int64(10))
			return
		}
	}
}

func TestCancelledTasksDoNotWaitForAStuckDriver(t *testing.T) {
	for _, stuckIn := range []string{"Alloc", "Launch", "Wait"} {
		var armed atomic.Bool
		driver, stuck := emulator.New(t, emulator.Hopper()), make(chan struct{})
		ctx, cancel := context.WithCancel(t.Context())
		driver.Hook = func(call string, _ int) error {
			if call == stuckIn && armed.Load() {
				cancel()
				<-stuck
			}
			return nil
		}
		devices, _ := driver.Devices()
		b, k := New(driver, devices, 0), kernels.Fitting(kernels.Power, 256)
		_, err := b.cards[0].readyForTasks(ctx, powerFamily, k)
		require.NoError(t, err)
		require.NoError(t, b.cards[0].bulk.release())

		armed.Store(true)
		g, _ := unevenPowers(t, 256, 20, 40)
		r := &taskRun{family: powerFamily, kernel: k, set: &powers{g, k.Bits / 8}, chunkBytes: chunkBytes}
		r.stopped = func(int) { t.Error("progress was reported after the call had returned") }
		require.Equal(t, context.Canceled, b.runTasks(ctx, r, g.Items), stuckIn)
		close(stuck)
		require.NoError(t, b.Close())
		assert.ElementsMatch(t, g.Items, r.left())
		assert.Equal(t, make([]*big.Int, g.Count), g.Job.Out.Ints)
	}
}

func TestAWrongTaskKernelIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	driver := emulator.New(t, emulator.Hopper())
	driver.Rewrite = func(file, text string) string {
		if file == "kernels/rho.cu" {
			return strings.Replace(text, "return b == 1;", "return true;", 1)
		}
		return text
	}
	_, err := openFirst(t, driver).cards[0].readyForTasks(t.Context(), rhoFamily, kernels.Rho[0])
	assert.ErrorIs(t, err, device.ErrSelfTest)
}
