package montgomery_test

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
)

// readClock has any block on multiprocessor 0 write its count of clocks.
const readClock = `.version 7.0
.target sm_70
.address_size 64
.visible .entry readClock(.param .u64 to) {
	.reg .u64 address, now;
	.reg .u32 home;
	.reg .pred first;
	ld.param.u64 address, [to];
	mov.u32 home, %smid;
	mov.u64 now, %clock64;
	setp.eq.u32 first, home, 0;
	@first st.global.u64 [address], now;
	ret;
}`

// clockCounter is a driver that counts a call's clocks, from the start of its first ladder to the end of its last.
type clockCounter struct {
	device.Driver

	mu sync.Mutex
	// readings has both once the launch's stream has been awaited.
	readings cuda.Pinned
	started  bool
}

// take ends a call.
func (c *clockCounter) take() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.started = false
	if c.readings == nil {
		return 0
	}
	return float64(binary.LittleEndian.Uint64(c.readings[8:]) - binary.LittleEndian.Uint64(c.readings))
}

// Open leaves its few bytes to the end of the process.
func (c *clockCounter) Open(d cuda.Device) (device.Context, error) {
	opened, err := c.Driver.Open(d)
	if err != nil {
		return nil, err
	}
	counted := &countedContext{Context: opened, counter: c, blocks: 4 * d.Multiprocessors, ladders: map[cuda.Function]bool{}}
	module, loadErr := opened.Load([]byte(readClock))
	var findErr, allocErr, pinErr error
	counted.read, findErr = opened.Function(module, "readClock", 0)
	counted.readings, allocErr = opened.Alloc(16)
	c.readings, pinErr = opened.AllocPinned(16)
	return counted, errors.Join(loadErr, findErr, allocErr, pinErr)
}

type countedContext struct {
	device.Context
	counter  *clockCounter
	read     cuda.Function
	blocks   int
	readings cuda.Ptr
	ladders  map[cuda.Function]bool
}

func (c *countedContext) Function(m cuda.Module, name string, shared int) (cuda.Function, error) {
	f, err := c.Context.Function(m, name, shared)
	c.counter.mu.Lock()
	defer c.counter.mu.Unlock()
	c.ladders[f] = name == "run"
	return f, err
}

func (c *countedContext) Launch(s cuda.Stream, l cuda.Launch) error {
	c.counter.mu.Lock()
	defer c.counter.mu.Unlock()
	if !c.ladders[l.Function] {
		return c.Context.Launch(s, l)
	}
	read := func(to cuda.Ptr) error {
		return c.Context.Launch(s, cuda.Launch{Function: c.read, Blocks: c.blocks, Threads: 32, Args: []uint64{uint64(to)}})
	}
	var err error
	if !c.counter.started {
		err = read(c.readings)
	}
	c.counter.started = true
	return errors.Join(err, c.Context.Launch(s, l), read(c.readings+8), c.Download(s, c.counter.readings, c.readings))
}
