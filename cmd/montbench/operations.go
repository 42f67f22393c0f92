package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
)

// operation is one kind of work. It has a panel for each size, with a row for each count and series.
type operation struct {
	name, about string
	// settings follows the name in a panel's title. unit is "items" unless it is set.
	settings, unit string
	// With no counts, each series gets the one that fills it.
	bits, counts []int
	fill         fill
	// itemsInRow, if it is set, is how many items each of the count stands for.
	itemsInRow int

	// series, if not nil, takes the place of the suite's default. peers, if not nil, names
	// the other programs that run at a count.
	series []string
	peers  func(count int) []string

	// settles says that the engine's choice of kernel matters, so an automatic one first runs untimed on a GPU.
	settles bool
	// planned, if not nil, gives a row's work as calls of one shape, for [bench.measurePlanned].
	planned func(bits, count int) (shape montgomery.Shape, calls int)

	// at makes what a panel's rows share. It may use an engine on the CPU for that.
	at func(ctx context.Context, host *montgomery.Engine, bits int) (trials, error)
}

// trials returns the work of one row of a panel.
type trials func(c *contender, count int) measure.Trial

// fill is enough items that a run is not spent starting the threads, or waiting for the last of them.
type fill struct{ gpu, eachCore, eachCoreOfLibrary int }

func (f fill) of(c *contender) int {
	switch {
	case c.mayUseGPU():
		return f.gpu
	case c.engine != nil:
		return cores() * f.eachCore
	}
	return cores() * f.eachCoreOfLibrary
}

// operationSuite is a suite that times some operations.
type operationSuite struct {
	checkedFlags
	// series are those that run unless some are named, where the machine has them.
	series []string
	// noLibraries, if it is set, is why --strategies may not name math/big or GMP.
	noLibraries string
	// An item takes the memory of so many numbers of its size. countFlag is what lowers their count.
	copies    int
	countFlag string

	strategies []string
	settle     time.Duration
}

// command completes the suite. It asks for the operations once for their names, and again when the flags have been read.
func (o *operationSuite) command(budget measure.Budget, settle time.Duration, operations func() []operation) *cobra.Command {
	var known []string
	for _, op := range operations() {
		known = append(known, op.name)
		o.cmd.Long += fmt.Sprintf("\n  %-13s %s", op.name, op.about)
	}
	flags := o.cmd.Flags()
	names := o.words("ops", known, known, "what to time")
	flags.StringSliceVar(&o.strategies, "strategies", nil, strategiesHelp()+" (default: those of "+strings.Join(o.series, ", ")+" that this machine has)")
	flags.DurationVar(&o.settle, "settle", settle, "how long an automatic engine may run untimed, to set up its best kernel")
	return newSuite(o.cmd, budget, func(ctx context.Context, s *session) error {
		if err := o.check(); err != nil {
			return err
		}
		chosen := slices.DeleteFunc(operations(), func(op operation) bool { return !slices.Contains(*names, op.name) })
		return withLineup(s.cards, o.strategies, func(all, named lineup) error { return o.run(ctx, bench{s, all, o.settle}, chosen, named) })
	})
}

func (o *operationSuite) run(ctx context.Context, b bench, operations []operation, named lineup) error {
	if len(o.strategies) == 0 {
		named = nil
	}
	if o.noLibraries != "" && slices.ContainsFunc(named, func(c *contender) bool { return c.engine == nil }) {
		return errors.New("--strategies names a library" + o.noLibraries)
	}
	var panels []*panel
	rows := 0
	for _, op := range operations {
		cells := op.cells(o.lineupFor(op, b.all, named))
		if len(cells) == 0 {
			continue
		}
		for _, bits := range op.bits {
			if err := checkRoom(o.countFlag, slices.Max(orElse(op.counts, 0)), bits, o.copies); err != nil {
				return err
			}
			panels = append(panels, &panel{bench: b, op: op, cells: cells, Panel: op.panel(o.cmd.Name(), bits)})
			rows += len(cells)
		}
	}
	b.expect(rows)
	for _, p := range panels {
		if err := p.run(ctx); err != nil && ctx.Err() == nil {
			return failed(err)
		}
	}
	return nil
}

func (o *operationSuite) lineupFor(op operation, all, named lineup) lineup {
	switch {
	case named != nil:
		return named
	case op.series != nil:
		return all.available(op.series)
	}
	return all.available(o.series)
}

func (op operation) panel(suite string, bits int) report.Panel {
	return report.Panel{Suite: suite, Bits: bits, Variant: strings.TrimSpace("op=" + op.name + " " + op.settings), Unit: cmp.Or(op.unit, "items")}
}

// cell is a row that is yet to be measured.
type cell struct {
	*contender
	count int
}

// cells returns a panel's rows.
func (op operation) cells(chosen lineup) (cells []cell) {
	if len(op.counts) == 0 && op.fill != (fill{}) {
		for _, c := range chosen {
			cells = append(cells, cell{c, op.fill.of(c)})
		}
	}
	for _, count := range op.counts {
		for _, c := range chosen {
			cells = append(cells, cell{c, count})
		}
		if op.peers != nil {
			for _, name := range op.peers(count) {
				cells = append(cells, cell{&contender{name: name, role: report.Baseline}, count})
			}
		}
	}
	return cells
}
