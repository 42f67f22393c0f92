package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/internal/files/rows"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// A batch ends at either bound, or when the input pauses. These fill a GPU with
// numbers of any size: 32 MiB is 18,000 rows of 2048 bits, or 1,100 of 32,768.
const (
	batchItems = 1 << 17
	batchBytes = 32 << 20
	inputPause = 50 * time.Millisecond
)

// grain is how many lines a core parses or formats at a time.
const grain = 16

// lineSource is a [rows.Lines], or a reader on top of one.
type lineSource interface {
	Read() ([]rows.Line, error)
}

// pipeline turns each line of input into one line of output. Reading, parsing,
// computing and writing overlap, each on its own batch, so at most four batches
// are in memory. A line that fails is reported and leaves an empty line.
type pipeline[In, Out any] struct {
	// parse reads a line. It runs on all cores.
	parse func(text []byte) (In, error)
	// compute returns a result for each item. A *montgomery.BatchError fails
	// the items that it lists, and any other error ends the run.
	compute func(ctx context.Context, items []In) ([]Out, error)
	// format appends a result, without a line ending. It runs on all cores.
	format func(dst []byte, result Out) []byte
	// growth is how many bytes an item may take beyond the length of its line.
	growth int
	// partial, if not nil, is a cause of failure that still leaves a result to be written.
	partial error
}

// batch is a run of lines on its way through a pipeline.
type batch[In, Out any] struct {
	lines    []rows.Line
	from, to int64 // about where they lie in the input
	items    []In  // of the lines that parsed
	results  []Out // for each line
}

func (p pipeline[In, Out]) run(ctx context.Context, s *session, source lineSource) error {
	stages, ctx := errgroup.WithContext(ctx)
	read, parsed, computed := make(chan *batch[In, Out]), make(chan *batch[In, Out]), make(chan *batch[In, Out])
	stage := func(from <-chan *batch[In, Out], to chan<- *batch[In, Out], step func(context.Context, *session, *batch[In, Out]) error) {
		stages.Go(func() error {
			if to != nil {
				defer close(to)
			}
			for b := range from {
				if err := step(ctx, s, b); err != nil {
					return err
				}
				if to != nil && !send(ctx, to, b) {
					break
				}
			}
			return ctx.Err()
		})
	}
	stage(read, parsed, p.parseBatch)
	stage(parsed, computed, p.computeBatch)
	stage(computed, nil, p.writeBatch)

	// The lines before a failed read still get their results.
	readErr := p.gather(ctx, s, source, read)
	close(read)
	if err := stages.Wait(); err != nil {
		return err
	}
	if readErr == nil {
		s.warnIfEmpty()
	}
	return readErr
}

func (s *session) warnIfEmpty() {
	if s.items == 0 {
		s.warn("%s has no rows", s.in.name)
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// gather reads the whole input into batches.
func (p pipeline[In, Out]) gather(ctx context.Context, s *session, source lineSource, to chan<- *batch[In, Out]) error {
	type arrival struct {
		lines []rows.Line
		err   error
	}
	arrivals := make(chan arrival)
	go func() { // nothing waits for it, since a read cannot be cancelled
		for {
			lines, err := source.Read()
			if !send(ctx, arrivals, arrival{lines, err}) || err != nil {
				return
			}
		}
	}()

	b, size := new(batch[In, Out]), 0
	flush := func() {
		if len(b.lines) > 0 {
			end := s.in.read.Load()
			b.to = end
			send(ctx, to, b)
			b, size = &batch[In, Out]{from: end}, 0
		}
	}
	defer flush()
	pause := time.NewTimer(inputPause)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-pause.C:
			flush()
		case a := <-arrivals:
			if errors.Is(a.err, io.EOF) {
				return nil
			} else if a.err != nil {
				return a.err
			}
			for _, line := range a.lines {
				b.lines = append(b.lines, line)
				size += len(line.Text) + line.Growth + p.growth
				if size >= batchBytes || len(b.lines) >= batchItems {
					flush()
				}
			}
			pause.Reset(inputPause)
		}
	}
}

func (p pipeline[In, Out]) parseBatch(ctx context.Context, _ *session, b *batch[In, Out]) error {
	all := make([]In, len(b.lines))
	err := parallel.For(ctx, len(all), grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if line := &b.lines[i]; line.Err == nil {
				all[i], line.Err = p.parse(line.Text)
				line.Text = nil
			}
		}
	})
	b.items = all[:0]
	for i, item := range all {
		if b.lines[i].Err == nil {
			b.items = append(b.items, item)
		}
	}
	return err
}

func (p pipeline[In, Out]) computeBatch(ctx context.Context, s *session, b *batch[In, Out]) error {
	b.results = make([]Out, len(b.lines))
	if len(b.items) == 0 {
		return nil
	}
	ctx = montgomery.WithProgress(ctx, func(done, total int) {
		s.console.progress(b.from+(b.to-b.from)*int64(done)/int64(max(total, 1)), s.in.size)
	})
	s.console.progress(b.from, s.in.size)
	var results []Out
	var err error
	s.console.busy(func() { results, err = p.compute(ctx, b.items) })
	var failures []montgomery.ItemError
	if some, ok := errors.AsType[*montgomery.BatchError](err); ok {
		failures = some.Items
	} else if err != nil {
		return err
	}
	lineOf := make([]int, 0, len(b.items))
	for i, line := range b.lines {
		if line.Err == nil {
			b.results[i] = results[len(lineOf)]
			lineOf = append(lineOf, i)
		}
	}
	for _, f := range failures {
		b.lines[lineOf[f.Index]].Err = f.Err
	}
	b.items = nil
	return nil
}

func (p pipeline[In, Out]) writeBatch(ctx context.Context, s *session, b *batch[In, Out]) error {
	pieces := make([][]byte, (len(b.lines)+grain-1)/grain)
	err := parallel.ForWorkers(ctx, len(b.lines), grain, func() func(lo, hi int) {
		var text []byte
		return func(lo, hi int) {
			text = text[:0]
			for i := lo; i < hi; i++ {
				if p.hasResult(b.lines[i]) {
					text = p.format(text, b.results[i])
				}
				text = append(text, '\n')
			}
			pieces[lo/grain] = bytes.Clone(text)
		}
	})
	if err != nil {
		return err
	}
	s.report(b.lines)
	s.hasResult = s.hasResult || slices.ContainsFunc(b.lines, p.hasResult)
	return s.write(bytes.Join(pieces, nil))
}

func (p pipeline[In, Out]) hasResult(line rows.Line) bool {
	return line.Err == nil || errors.Is(line.Err, p.partial)
}

// write puts out whole lines of results, with the progress bar out of their way.
func (s *session) write(text []byte) (err error) {
	write := func() { err = s.out.WriteLines(text) }
	if s.toTerminal {
		s.console.clear(write)
	} else {
		write()
	}
	return err
}

// report counts lines and prints the failures among them, and each hint once.
func (s *session) report(lines []rows.Line) {
	var text []byte
	s.items += len(lines)
	for _, line := range lines {
		if line.Err == nil {
			continue
		}
		s.failed++
		text = fmt.Appendf(text, "mont: line %d: %v\n", line.Number, line.Err)
		if h, ok := errors.AsType[hinted](line.Err); ok && !s.hinted[h.Hint()] {
			s.hinted[h.Hint()] = true
			text = fmt.Appendf(text, "hint: %s\n", h.Hint())
		}
	}
	if len(text) > 0 {
		_, _ = s.console.Write(text) // the exit status still tells
	}
}
