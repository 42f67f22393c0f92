// Package emulator runs the real CUDA sources on the CPU, for tests only.
//
// It is a [device.Driver]. Loading PTX compiles the source that its first line
// names with the host's C++ compiler, against a twin of ptx.cuh, and a launch runs
// each thread of a block as a fiber. Work that is queued on a stream is done only
// when something waits for it, and new memory is full of garbage, so a missing
// wait or a missing write shows. It says nothing about speed.
package emulator

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

// Card is an emulated GPU.
type Card struct {
	cuda.Device
	// Delay is added to every launch, to make one card slower than another.
	Delay time.Duration
	// Time, if not nil, returns what a launch from some module takes by the card's events. Otherwise that is a microsecond.
	Time func(module string, l cuda.Launch) time.Duration
}

// Hopper is like an H100, but with two multiprocessors, so that small batches fill it.
func Hopper() Card { return card("emulated H100", 9, 0, 227<<10) }

// Small is like a consumer card of capability 8.6.
func Small() Card { return card("emulated RTX 3060", 8, 6, 99<<10) }

func card(name string, major, minor, shared int) Card {
	return Card{Device: cuda.Device{
		Name: name, Major: major, Minor: minor, SharedPerBlock: shared, Multiprocessors: 2, ClockKHz: 1_900_000, Memory: 1 << 30,
	}}
}

// Driver is a machine with emulated cards. Set its fields before its first use.
type Driver struct {
	// CUDAVersion is what Version reports; zero means 12.4.
	CUDAVersion int
	// Hook, if not nil, runs before every call, with the method's name and the
	// card's ordinal or -1. An error from it fails the call, and a sticky one loses the context.
	Hook func(call string, ordinal int) error
	// Rewrite, if not nil, may change the text of a source file before it is compiled.
	Rewrite func(file, text string) string
	// Inspect, if not nil, sees all device and pinned memory as it is freed.
	Inspect func(memory []byte)
	// Trace makes kernels report their branches and addresses to TakeTrace.
	Trace bool

	cards []Card

	mu       sync.Mutex
	misuse   []string
	live     int
	contexts []*context
	launches []int
	trace    []string
}

// New returns a driver with the given cards. It skips the test if there is no C++
// compiler, and fails it at the end if the driver was misused or anything leaked.
func New(t testing.TB, cards ...Card) *Driver {
	t.Helper()
	need.Or(t, "emulator", available())
	d := &Driver{cards: cards, launches: make([]int, len(cards))}
	t.Cleanup(func() {
		d.awaitClosing()
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, complaint := range d.misuse {
			t.Error("emulator: " + complaint)
		}
		if d.live != 0 {
			t.Errorf("emulator: %d contexts were not closed", d.live)
		}
	})
	return d
}

// awaitClosing gives a card that was closed during a set-up the time to release itself.
func (d *Driver) awaitClosing() {
	const longest = 2 * time.Minute
	for start := time.Now(); d.Contexts() > 0 && time.Since(start) < longest; {
		time.Sleep(time.Millisecond)
	}
}

// Contexts returns how many are open.
func (d *Driver) Contexts() (n int) {
	d.locked(func() { n = d.live })
	return n
}

// Version returns the CUDA version.
func (d *Driver) Version() (int, error) {
	return cmp.Or(d.CUDAVersion, newestCUDA), d.hook("Version", -1)
}

// Devices lists the cards.
func (d *Driver) Devices() ([]cuda.Device, error) {
	devices := make([]cuda.Device, len(d.cards))
	for i, c := range d.cards {
		devices[i] = c.Device
		devices[i].Ordinal = i
	}
	return devices, d.hook("Devices", -1)
}

// Open returns a context on a card.
func (d *Driver) Open(dev cuda.Device) (device.Context, error) {
	if err := d.hook("Open", dev.Ordinal); err != nil {
		return nil, err
	}
	c := newContext(d, dev.Ordinal)
	d.locked(func() { d.live, d.contexts = d.live+1, append(d.contexts, c) })
	return c, nil
}

// Scrub zeroes all device and pinned memory, which nothing may be using. It returns
// how many bytes were neither zero nor the garbage that memory starts as.
func (d *Driver) Scrub() (written int) {
	var contexts []*context
	d.locked(func() { contexts = d.contexts })
	for _, c := range contexts {
		written += c.scrub()
	}
	return written
}

// Holds reports whether some bytes stand anywhere in device or pinned memory, which no kernel may be using.
func (d *Driver) Holds(text []byte) bool {
	var contexts []*context
	d.locked(func() { contexts = d.contexts })
	return slices.ContainsFunc(contexts, func(c *context) bool { return c.holds(text) })
}

// Launches returns how many kernels a card has run.
func (d *Driver) Launches(ordinal int) (n int) {
	d.locked(func() { n = d.launches[ordinal] })
	return n
}

// TakeTrace returns a line for each launch since it was last called, with the
// launch's shape, its arguments, and a digest of its branches and addresses.
func (d *Driver) TakeTrace() (trace []string) {
	d.locked(func() { trace, d.trace = d.trace, nil })
	return trace
}

func (d *Driver) hook(call string, ordinal int) error {
	if d.Hook == nil {
		return nil
	}
	return d.Hook(call, ordinal)
}

// complain records a misuse, and returns it as an error.
func (d *Driver) complain(complaint string) error {
	d.locked(func() { d.misuse = append(d.misuse, complaint) })
	return fmt.Errorf("emulator: %s", complaint)
}

func (d *Driver) locked(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f()
}
