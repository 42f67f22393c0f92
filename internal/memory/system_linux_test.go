package memory

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

func TestWhatIsInUseCountsAgainstAContainersLimit(t *testing.T) {
	const size = 64 << 20
	limit := int64(size)
	defer func(old func() int64) { ram = old }(ram)
	ram = func() int64 { return limit }
	limit += 3*size/2 - unusedRAM()

	first, err := NewWords(size / 8)
	require.NoError(t, err)
	for i := range first.All {
		first.All[i] = 1
	}
	_, err = NewWords(size / 8)
	require.ErrorIs(t, err, device.ErrOutOfMemory)
	first.Free()
	require.NoError(t, Check(size))
}

// The limit would stay with the process, so this runs in one of its own.
func TestUnderACapOnAddressSpace(t *testing.T) {
	need.NoRaceDetector(t)
	if os.Getenv("CAPPED") == "" {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "CAPPED=1", "MALLOC_ARENA_MAX=1")
		output, err := child.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return
	}
	statm, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	pages, err := strconv.Atoi(strings.Fields(string(statm))[0])
	require.NoError(t, err)
	limit := uint64(pages*os.Getpagesize() + 600<<20)
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}))

	for range 3 {
		words, err := NewWords(300 << 20 / 8)
		require.NoError(t, err, "freed words make room for the next")
		_, err = Make[byte](300 << 20)
		require.ErrorIs(t, err, device.ErrOutOfMemory)
		words.Free()
	}
	large, err := NewWords(440 << 20 / 8)
	require.NoError(t, err)
	defer large.Free()
	var small [][]byte
	for err == nil {
		small = append(small, nil)
		small[len(small)-1], err = Make[byte](64 << 10)
	}
	require.ErrorIs(t, err, device.ErrOutOfMemory, "small allocations add up")
}
