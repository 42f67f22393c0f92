package aesgpu

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"

	kernels "github.com/montgpu/montgpu/kernels/aes"
)

// MaxChunk is the most bytes that cross the bus in one copy.
const MaxChunk = 8 << 20

const paramsSize = int(unsafe.Sizeof(kernels.Params{}))

// GPU is a started device. Only one of Run, RunResident and Close may be in
// progress at a time; the methods for pinned memory may be called beside them.
type GPU struct {
	device   Device
	driver   driver
	maxChunk int
	queues   [queueCount]buffers
	params   []byte // pinned
	tested   map[variant]bool
	cleanups []func() error

	mu     sync.Mutex
	pinned map[*byte][]byte
	closed bool
}

// buffers is the memory of one queue.
type buffers struct {
	in, out, params Memory
	// Each launch that folds the hash reads one of folds and writes the other.
	folds [2]Memory
	// staging is pinned memory through which a job's unpinned memory is copied.
	staging []byte
	// folded receives the one block that the chunk's hash is folded to.
	folded []byte
}

// Start opens the device, for chunks of at most maxChunk bytes of whole blocks.
func (d Device) Start(maxChunk int) (*GPU, error) {
	driver, err := d.open()
	if err != nil {
		return nil, err
	}
	g := &GPU{device: d, driver: driver, maxChunk: maxChunk, tested: map[variant]bool{}, pinned: map[*byte][]byte{}}
	if err := g.allocate(); err != nil {
		return nil, cmp.Or(err, g.Close())
	}
	return g, nil
}

func (g *GPU) allocate() error {
	host, free, err := g.driver.allocPinned(queueCount*(g.maxChunk+BlockSize) + paramsSize)
	if err != nil {
		return err
	}
	g.cleanups = append(g.cleanups, func() error {
		clear(host)
		return free()
	})
	rest := host
	take := func(n int) (part []byte) {
		part, rest = rest[:n], rest[n:]
		return part
	}
	foldSize := g.foldSize()
	for i := range g.queues {
		q := &g.queues[i]
		q.staging = take(g.maxChunk)
		for field, size := range map[*Memory]int{
			&q.in: g.maxChunk, &q.out: g.maxChunk, &q.params: paramsSize, &q.folds[0]: foldSize, &q.folds[1]: foldSize,
		} {
			if *field, err = g.driver.alloc(size); err != nil {
				return err
			}
			g.cleanups = append(g.cleanups, func() error { return g.wipeAndFree(*field, size) })
		}
	}
	for i := range g.queues {
		g.queues[i].folded = take(BlockSize)
	}
	g.params = take(paramsSize)
	return nil
}

func (g *GPU) foldSize() int { return BlockSize << foldLevel(g.maxChunk/BlockSize) }

func (g *GPU) wipeAndFree(m Memory, size int) error {
	return cmp.Or(g.driver.zero(0, m, size), g.driver.wait(0), g.driver.free(m))
}

// Close wipes and frees the GPU's own memory. The driver stays open until the
// last of what AllocPinned returned has been freed.
func (g *GPU) Close() (err error) {
	for _, cleanup := range g.cleanups {
		err = cmp.Or(err, cleanup())
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	return cmp.Or(err, g.closeIfUnused())
}

func (g *GPU) closeIfUnused() error {
	if g.closed && len(g.pinned) == 0 {
		return g.driver.close()
	}
	return nil
}

// AllocPinned returns n > 0 zero bytes that jobs copy from and to directly, and
// the function that wipes and frees them.
func (g *GPU) AllocPinned(n int) (p []byte, free func() error, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p, release, err := g.driver.allocPinned(n)
	if err != nil {
		return nil, nil, err
	}
	clear(p)
	g.pinned[&p[0]] = p
	return slices.Clip(p), func() error {
		clear(p)
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.pinned, &p[0])
		return cmp.Or(release(), g.closeIfUnused())
	}, nil
}

// IsPinned reports whether b lies in memory from AllocPinned.
func (g *GPU) IsPinned(b []byte) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.pinned {
		if Overlap(p, b) {
			return true
		}
	}
	return false
}

// Overlap reports whether a and b share memory.
func Overlap(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 &&
		uintptr(unsafe.Pointer(&a[0])) <= uintptr(unsafe.Pointer(&b[len(b)-1])) &&
		uintptr(unsafe.Pointer(&b[0])) <= uintptr(unsafe.Pointer(&a[len(a)-1]))
}
