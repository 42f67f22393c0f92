package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/montgomery"
)

// The strategies that can be forced on each back end.
var (
	gpuStrategies = []montgomery.Strategy{montgomery.Coarse, montgomery.Warp, montgomery.Fine, montgomery.Tensor}
	cpuStrategies = []montgomery.Strategy{montgomery.Coarse, montgomery.Fine}
)

// contender is one way to do a batch: an engine's configuration, or another library.
type contender struct {
	name   string
	role   report.Role
	config montgomery.Config
	// onRequest keeps it out of the default list.
	onRequest bool

	// An open contender has an engine or a library, unless absent says why this
	// machine cannot run it.
	engine  *montgomery.Engine
	library bigref.Oracle
	absent  error
}

// lineup is a list of open contenders.
type lineup []*contender

func allContenders() lineup {
	all := lineup{
		{name: "auto", role: report.Automatic},
		{name: "gpu-auto", role: report.Automatic, config: montgomery.Config{Backend: montgomery.CUDA}, onRequest: true},
		{name: "cpu-auto", role: report.Automatic, config: montgomery.Config{Backend: montgomery.CPU}, onRequest: true},
	}
	for _, s := range gpuStrategies {
		all = append(all, &contender{name: s.String(), role: report.Forced, config: montgomery.Config{Backend: montgomery.CUDA, Strategy: s}})
	}
	for _, s := range cpuStrategies {
		all = append(all, &contender{name: "cpu-" + s.String(), role: report.Forced, config: montgomery.Config{Backend: montgomery.CPU, Strategy: s}})
	}
	return append(all, &contender{name: "math/big", role: report.Baseline}, &contender{name: "gmp", role: report.Baseline})
}

func strategiesHelp() string {
	var names []string
	for _, c := range allContenders() {
		names = append(names, c.name)
	}
	return "any of " + strings.Join(names, ", ")
}

// openLineup opens every contender, which starts no GPU. The caller closes them.
func openLineup(cards capability) lineup {
	all := allContenders()
	for _, c := range all {
		switch c.name {
		case "math/big":
			c.library = bigref.Big()
		case "gmp":
			c.library, c.absent = bigref.GMP()
		default:
			c.engine, c.absent = cards.open(c.config)
			if c.absent == nil {
				// A strategy that cannot serve this is one that the machine lacks.
				_, c.absent = c.engine.Plan(montgomery.Shape{Count: 2, ModulusBits: 1024, ExponentBits: 17, OneModulus: true})
			}
		}
	}
	return all
}

func (l lineup) close() error {
	var errs []error
	for _, c := range l {
		if c.engine != nil {
			errs = append(errs, c.engine.Close())
		}
	}
	return errors.Join(errs...)
}

func (l lineup) without(drop func(*contender) bool) lineup {
	return slices.DeleteFunc(slices.Clone(l), drop)
}

// available returns those of the named contenders that this machine has.
func (l lineup) available(names []string) lineup {
	return l.without(func(c *contender) bool { return c.absent != nil || !slices.Contains(names, c.name) })
}

func (l lineup) named(name string) *contender {
	if at := slices.IndexFunc(l, func(c *contender) bool { return c.name == name }); at >= 0 {
		return l[at]
	}
	return nil
}

// choose returns the named contenders, or with no names those that this machine
// has. With no GPU, coarse and fine mean the CPU's, as they do to an engine.
func (l lineup) choose(names []string) (lineup, error) {
	if len(names) == 0 {
		return l.without(func(c *contender) bool { return c.onRequest || c.absent != nil }), nil
	}
	var chosen lineup
	for _, name := range names {
		c := l.named(strings.ToLower(strings.TrimSpace(name)))
		if c == nil {
			return nil, fmt.Errorf("--strategies has %q; it takes %s", name, strategiesHelp())
		}
		if onCPU := l.named("cpu-" + c.name); c.absent != nil && onCPU != nil {
			c = onCPU
		}
		if c.absent != nil {
			return nil, failed(fmt.Errorf("%s cannot run here: %w", c.name, c.absent))
		}
		if !slices.Contains(chosen, c) {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

// withLineup opens every contender, and calls run with all of them and with those named.
func withLineup(cards capability, names []string, run func(all, chosen lineup) error) error {
	all := openLineup(cards)
	chosen, err := all.choose(names)
	if err == nil {
		err = run(all, chosen)
	}
	return errors.Join(err, failed(all.close()))
}

// multiprocessors counts those of the usable GPUs.
func multiprocessors() int {
	devices, _ := montgomery.Devices()
	n := 0
	for _, d := range devices {
		if d.Err == nil {
			n += d.Multiprocessors
		}
	}
	return n
}

// mayPick reports whether c is automatic, and other one of its choices.
func (c *contender) mayPick(other *contender) bool {
	return c.role == report.Automatic && other.role == report.Forced && other.absent == nil &&
		(c.config.Backend == montgomery.AnyBackend || c.config.Backend == other.config.Backend)
}

func (c *contender) mayUseGPU() bool {
	return c.engine != nil && c.config.Backend != montgomery.CPU && multiprocessors() > 0
}

// estimate returns an engine's prediction, or never for a shape that it cannot serve.
func (c *contender) estimate(shape montgomery.Shape) time.Duration {
	plan, err := c.engine.Plan(shape)
	if err != nil {
		return never
	}
	return plan.Estimate
}

// oracle returns the library that checks c's results: math/big for GMP's, and the best for all others.
func (c *contender) oracle() bigref.Oracle {
	if c.name == "gmp" {
		return bigref.Big()
	}
	return bigref.Best()
}
