package prime

import (
	"bufio"
	"context"
	"errors"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

func open(t testing.TB, config ops.Config) *montgomery.Engine {
	t.Helper()
	config.Limits = batch.Limits{Modulus: batch.MaxModulusBits, Exponent: batch.MaxOperandBits}
	config.Logger = slog.New(slog.DiscardHandler)
	e, err := ops.Open(config)
	need.Or(t, "gpu", err)
	t.Cleanup(func() { assert.NoError(t, e.Close()) })
	return (*montgomery.Engine)(e)
}

func onCPU(t testing.TB) *montgomery.Engine { return open(t, ops.Config{Backend: engine.CPU}) }

// onEveryBackend runs a test on the CPU, the emulator and a GPU. Where `slow` is set,
// numbers of over 256 bits, or many of them, would take too long.
func onEveryBackend(t *testing.T, test func(t *testing.T, e *montgomery.Engine, slow bool)) {
	onCUDA := func(t *testing.T, config ops.Config, slow bool) {
		config.Backend = engine.CUDA
		e := open(t, config)
		test(t, e, slow)
		assert.Positive(t, e.Stats().GPUItems)
	}
	t.Run("CPU", func(t *testing.T) { test(t, onCPU(t), testing.Short()) })
	t.Run("GPU", func(t *testing.T) { onCUDA(t, ops.Config{Driver: device.CUDA{}}, testing.Short()) })
	t.Run("emulator", func(t *testing.T) {
		if testing.Short() {
			t.Skip("takes too long for -short")
		}
		onCUDA(t, ops.Config{Driver: emulator.New(t, emulator.Hopper()), Strategy: batch.Coarse}, true)
	})
}

func seeded(seed byte) *rand.ChaCha8 { return rand.NewChaCha8([32]byte{seed}) }

func number(text string) *big.Int {
	n, _ := new(big.Int).SetString(text, 0)
	return n
}

// power returns 2^bits + offset.
func power(bits int, offset int64) *big.Int {
	n := new(big.Int).Lsh(one, uint(bits))
	return n.Add(n, big.NewInt(offset))
}

func product(factors ...*big.Int) *big.Int {
	n := big.NewInt(1)
	for _, f := range factors {
		n.Mul(n, f)
	}
	return n
}

// nextPrime is the oracle of a search: the least prime, or safe prime, from n on.
func nextPrime(n *big.Int, safe bool) *big.Int {
	n = new(big.Int).Set(n)
	for !n.ProbablyPrime(0) || safe && (n.Bit(0) == 0 || !new(big.Int).Rsh(n, 1).ProbablyPrime(0)) {
		n.Add(n, one)
	}
	return n
}

func texts(numbers []*big.Int) (all []string) {
	for _, n := range numbers {
		all = append(all, n.String())
	}
	return all
}

// vectorLines returns the lines of a public file of test vectors, but for comments.
func vectorLines(t *testing.T, name string) (lines []string) {
	folder := os.Getenv("MONTGPU_VECTORS")
	if folder == "" {
		need.Or(t, "vectors", errors.New("MONTGPU_VECTORS is not set"))
	}
	file, err := os.Open(filepath.Join(folder, name))
	require.NoError(t, err)
	defer file.Close()
	for scanner := bufio.NewScanner(file); scanner.Scan(); {
		if line := strings.TrimSpace(scanner.Text()); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	require.NotEmpty(t, lines)
	return lines
}

// watched returns a context for one call of `total` items, and checks its progress when the test ends.
func watched(t *testing.T, total int) context.Context {
	var reports []int
	t.Cleanup(func() {
		require.NotEmpty(t, reports)
		assert.True(t, slices.IsSorted(reports))
		assert.Equal(t, len(reports)-1, slices.Index(reports, total))
	})
	return montgomery.WithProgress(t.Context(), func(done, of int) {
		assert.Equal(t, total, of)
		reports = append(reports, done)
	})
}

func causes(t *testing.T, err error) map[int]error {
	failures, ok := errors.AsType[*montgomery.BatchError](err)
	require.True(t, ok, err)
	all := map[int]error{}
	for _, item := range failures.Items {
		all[item.Index] = item.Err
	}
	return all
}
