package montgomery_test

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
)

// Fine's warps hand work over by numbered barriers, at which some arrive and others wait. racecheck does not see
// that this orders their accesses, and reports every one. It does follow an mbarrier, which is slower and means the same.
const (
	openBarriers = `
.shared .align 8 .b64 handOvers[5];
{.reg .b32 thread,all; .reg .pred opens;
mov.u32 thread,%tid.x; mov.u32 all,%ntid.x; setp.eq.u32 opens,thread,0;
@opens mbarrier.init.shared.b64 [handOvers+8],all;
@opens mbarrier.init.shared.b64 [handOvers+16],all;
@opens mbarrier.init.shared.b64 [handOvers+24],all;
@opens mbarrier.init.shared.b64 [handOvers+32],all;
bar.sync 0;}
`
	arriveAtBarrier = `{.reg .b32 at,first; .reg .b64 state; .reg .pred open;
mov.u32 first,handOvers; mad.lo.u32 at,$1,8,first;
mbarrier.arrive.shared.b64 state,[at];
`
	awaitBarrier = `again: nanosleep.u32 500;
mbarrier.test_wait.shared.b64 open,[at],state; @!open bra again;
bar.warp.sync -1;
`
)

var (
	signalsBarrier = regexp.MustCompile(`bar\.arrive (%\w+),%\w+;`)
	awaitsBarrier  = regexp.MustCompile(`bar\.sync (%\w+),%\w+;`)
	startOfKernel  = regexp.MustCompile(`(?s)\.entry run\(.*?\n\{`)
)

// withMBarriers rewrites one of Fine's modules, whose barriers 1 to 4 are for the whole block. It leaves others as they are.
func withMBarriers(ptx []byte) []byte {
	if !bytes.HasPrefix(ptx, []byte("// ptx/fine-")) || !signalsBarrier.Match(ptx) {
		return ptx
	}
	ptx = signalsBarrier.ReplaceAll(ptx, []byte(arriveAtBarrier+"}"))
	ptx = awaitsBarrier.ReplaceAll(ptx, []byte(arriveAtBarrier+awaitBarrier+"}"))
	return startOfKernel.ReplaceAll(ptx, []byte("${0}"+openBarriers))
}

func (c *smallContext) Load(ptx []byte) (cuda.Module, error) {
	if os.Getenv("MONTGPU_SANITIZER") == "racecheck" {
		ptx = withMBarriers(ptx)
	}
	return c.Context.Load(ptx)
}

func TestRacecheckIsShownEveryHandOver(t *testing.T) {
	for _, name := range []string{"fine-512-rns", "fine-512-tile"} {
		before, err := multiplierNamed(name).PTX()
		require.NoError(t, err)
		after := withMBarriers(before)
		signals, waits := len(signalsBarrier.FindAll(before, -1)), len(awaitsBarrier.FindAll(before, -1))
		assert.Equal(t, signals+waits, bytes.Count(after, []byte("mbarrier.arrive")), name)
		assert.Equal(t, waits, bytes.Count(after, []byte("mbarrier.test_wait")), name)
		assert.Equal(t, 4, bytes.Count(after, []byte("mbarrier.init")), name)
		assert.NotContains(t, string(after), "bar.arrive", name)
	}
}
