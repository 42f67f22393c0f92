package emulator

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/montgpu/montgpu/cuda"
)

// newestCUDA is the version that the driver has unless a test says otherwise.
const newestCUDA = 12040

const maxArgs = 16

// library is a compiled module.
type library struct{ handle unsafe.Pointer }

type module struct {
	library
	name string
	// cluster is how many of a launch's blocks run together.
	cluster int
}

type function struct {
	module, name    string
	entry           unsafe.Pointer
	shared, cluster int
}

func (c *context) Load(ptx []byte) (m cuda.Module, err error) {
	line, _, _ := bytes.Cut(ptx, []byte("\n"))
	recipe := strings.Fields(string(line)) // "//", output, architecture, source, flags
	if len(recipe) < 4 {
		return 0, c.driver.complain("the PTX does not start with its recipe")
	}
	arch, exact := strings.CutSuffix(strings.TrimPrefix(recipe[2], "compute_"), "a")
	if wanted, _ := strconv.Atoi(arch); c.card.Capability() < wanted || exact && c.card.Capability() != wanted {
		return 0, c.driver.complain(fmt.Sprintf("%s cannot run %s", c.card.Name, recipe[1]))
	}
	if cmp.Or(c.driver.CUDAVersion, newestCUDA) < newestCUDA && bytes.Contains(ptx, []byte("\n.version 8.4\n")) {
		return 0, &cuda.Error{Call: "cuModuleLoadData", Code: cuda.CodeUnsupportedPTX}
	}
	lib, err := build(c.driver, recipe[3], recipe[4:])
	if err != nil {
		return 0, c.driver.complain(err.Error())
	}
	err = c.call("Load", func() error {
		m = cuda.Module(c.handle())
		name, _, _ := strings.Cut(path.Base(recipe[1]), ".")
		c.modules[m] = module{lib, name, clusterOf(ptx)}
		return nil
	})
	return m, err
}

var clusterLine = regexp.MustCompile(`\.reqnctapercluster (\d+)`)

func clusterOf(ptx []byte) int {
	match := clusterLine.FindSubmatch(ptx)
	if match == nil {
		return 1
	}
	blocks, _ := strconv.Atoi(string(match[1]))
	return blocks
}

func (c *context) Unload(m cuda.Module) error {
	return release(c, "Unload", c.modules, m, func(module) {})
}

func (c *context) Function(m cuda.Module, name string, shared int) (f cuda.Function, err error) {
	err = c.call("Function", func() error {
		entry := c.modules[m].find(name)
		if entry == nil || shared > c.card.SharedPerBlock {
			return c.driver.complain(fmt.Sprintf("%s has no function %s with %d bytes of shared memory", c.card.Name, name, shared))
		}
		f = cuda.Function(c.handle())
		c.functions[f] = function{c.modules[m].name, name, entry, shared, c.modules[m].cluster}
		return nil
	})
	return f, err
}

func (c *context) Occupancy(cuda.Function, int, int) (int, error) {
	return 1, c.call("Occupancy", func() error { return nil })
}

func (c *context) Launch(s cuda.Stream, l cuda.Launch) error {
	return c.enqueue("Launch", s, func() (func() error, error) {
		f, ok := c.functions[l.Function]
		if !ok || l.Blocks < 1 || l.Threads < 1 || l.Threads > 1024 || l.Shared > f.shared || len(l.Args) > maxArgs {
			return nil, c.driver.complain(fmt.Sprintf("an invalid launch: %+v", l))
		}
		var args [maxArgs]uint64
		copy(args[:], l.Args)
		return func() error {
			time.Sleep(c.card.Delay)
			digest, err := launch(f, &args, l)
			if err != nil {
				return c.driver.complain(f.name + ": " + err.Error())
			}
			c.tick(f.module, l)
			c.driver.locked(func() {
				c.driver.launches[c.ordinal]++
				if c.driver.Trace {
					c.driver.trace = append(c.driver.trace, fmt.Sprintf("%s<<<%d,%d,%d>>>%x %016x", f.name, l.Blocks, l.Threads, l.Shared, args, digest))
				}
			})
			return nil
		}, nil
	})
}

// tick moves the card's clock on by the time of a launch.
func (c *context) tick(module string, l cuda.Launch) {
	took := time.Microsecond
	if c.card.Time != nil {
		took = c.card.Time(module, l)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock += took
}
