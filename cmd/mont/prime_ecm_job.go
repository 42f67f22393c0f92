package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/files/rows"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

const (
	checkpointInterval = 2 * time.Minute
	// noticeInterval is the longest that a factor goes untold while its line waits for those above it.
	noticeInterval = 10 * time.Second
)

// ecmJob is one run of mont prime ecm.
type ecmJob struct {
	*ecmFlags
	source numberSource
	saved  saveFile

	// mu is held while curves run, and not while the job reads, plans or writes its results, which an interrupt cannot end.
	// So `end` can wait for the curves, and then have the fields below to itself.
	mu      sync.Mutex
	session *session
	batch   *ecmBatch
	// uncommitted has the notices of the factors whose lines are in the file of -o, which a failure discards.
	uncommitted []string
	// checkpointed and noticed are when each was last done.
	checkpointed, noticed time.Time
	// complete says that every line has been written.
	complete bool
}

// ecmBatch is the rows that share the machine.
type ecmBatch struct {
	*prime.ECMRun
	// waiting has the rows whose lines have not been written.
	waiting []ecmRow
}

type ecmRow struct {
	rows.Line
	n       *big.Int
	isPrime bool
	// index is the number's in the run, unless the row has failed or is prime.
	index int
	// told says that its factor has been named on standard error.
	told bool
}

func (b *ecmBatch) result(row ecmRow) (found prime.Find, ended bool) {
	if row.Err != nil || row.isPrime {
		return found, true
	}
	return b.Result(row.index)
}

// run takes the rows that have arrived as one batch. A checkpoint is of the whole input.
func (j *ecmJob) run(ctx context.Context, s *session, e *montgomery.Engine, source numberSource) error {
	j.source = source
	if j.save != "" {
		if err := j.saved.open(j.save); err != nil {
			return err
		}
		j.curves.Save = j.saved.append
	}
	var lines []rows.Line
	for {
		more, readErr := source.Read()
		lines = append(lines, more...)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if len(lines) > 0 && (j.checkpoint == "" || readErr != nil) {
			if err := j.runBatch(ctx, s, e, lines); err != nil {
				return err
			}
			lines = nil
		}
		if readErr != nil {
			break
		}
	}
	s.warnIfEmpty()
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.saved.close(); err != nil {
		return err
	}
	j.complete = true
	return nil
}

func (j *ecmJob) runBatch(ctx context.Context, s *session, e *montgomery.Engine, lines []rows.Line) error {
	b, err := j.newBatch(ctx, s, lines)
	if err != nil {
		return err
	}
	const parts = 10_000
	s.console.restart(parts)
	ctx = montgomery.WithProgress(ctx, func(done, total int) { s.console.progress(int64(done*parts/total), parts) })

	// The first pause comes after the planning, and before any curve.
	begin := sync.OnceFunc(func() {
		j.mu.Lock()
		j.session, j.batch, j.noticed = s, b, time.Now()
	})
	pause := func() error {
		begin()
		return j.pause()
	}
	s.console.busy(func() { err = b.Continue(ctx, e, pause) })
	if j.batch == b {
		j.mu.Unlock()
	}
	return err
}

// newBatch reports the rows that fail or are prime, and puts the others into a run.
func (j *ecmJob) newBatch(ctx context.Context, s *session, lines []rows.Line) (*ecmBatch, error) {
	b := &ecmBatch{waiting: make([]ecmRow, len(lines))}
	err := parallel.For(ctx, len(lines), 1, func(i, _ int) { b.waiting[i] = j.parse(lines[i]) })
	if err != nil {
		return nil, err
	}
	var numbers []*big.Int
	for i, row := range b.waiting {
		s.report([]rows.Line{row.Line})
		if row.isPrime {
			s.warnAt(row.Number, "the number is prime, so no curve is run")
		} else if row.Err == nil {
			b.waiting[i].index = len(numbers)
			numbers = append(numbers, row.n)
		}
	}
	b.ECMRun, err = prime.NewECMRun(numbers, j.curves)
	if err == nil && j.checkpoint != "" {
		err = restoreCheckpoint(s, j.checkpoint, b.ECMRun, len(numbers))
	}
	if err == nil && j.curves.Sigma == 0 && len(numbers) > 0 {
		j.curves = b.Curves()
		s.warn("%d curves from sigma %d", j.curves.Count, j.curves.Sigma)
	}
	return b, err
}

func (j *ecmJob) parse(line rows.Line) ecmRow {
	row := ecmRow{Line: line}
	if row.Err == nil {
		row.n, row.Err = j.source.parse(line.Text)
	}
	if row.Err == nil && row.n.Sign() <= 0 {
		row.Err = prime.ErrNotPositive
	}
	row.isPrime = row.Err == nil && row.n.ProbablyPrime(0)
	return row
}

// pause writes what is due. Only the first checkpoint must succeed: later the curves in memory are worth more than a fresh one.
func (j *ecmJob) pause() error {
	if j.checkpoint != "" && time.Since(j.checkpointed) >= checkpointInterval {
		err := j.writeCheckpoint()
		if err != nil && j.checkpointed.IsZero() {
			return err
		} else if err != nil {
			j.session.warn("%v; the run goes on", err)
		}
		j.checkpointed = time.Now()
	}
	if err := j.writeEnded(); err != nil {
		return err
	}
	if time.Since(j.noticed) >= noticeInterval {
		j.tellWaitingFactors()
		j.noticed = time.Now()
	}
	return nil
}

// writeEnded writes the lines up to that of the first number whose curves go on.
func (j *ecmJob) writeEnded() error {
	s, b := j.session, j.batch
	var text []byte
	var notices []string
	written := 0
	for _, row := range b.waiting {
		found, ended := b.result(row)
		if !ended {
			break
		}
		written++
		if row.Err != nil {
			text = append(text, '\n')
			continue
		}
		answer := "none"
		if found.Factor != nil {
			answer = found.Factor.Text(j.source.radix)
		}
		text = fmt.Appendf(text, "%s: %s\n", row.n.Text(j.source.radix), answer)
		s.hasResult = true
		if found.Stage > 0 && j.sigma == 0 {
			s.warnAt(row.Number, fmt.Sprintf("found by sigma %d in stage %d", found.Sigma, found.Stage))
		}
		if found.Stage > 0 && s.out.IsFile() {
			notices = append(notices, j.notice(row, found))
		}
	}
	if written == 0 {
		return nil
	}
	j.mu.Unlock()
	err := s.write(text)
	j.mu.Lock()
	if err == nil {
		b.waiting = b.waiting[written:]
		j.uncommitted = append(j.uncommitted, notices...)
	}
	return err
}

func (j *ecmJob) notice(row ecmRow, found prime.Find) string {
	return fmt.Sprintf("line %d: the number has the factor %s", row.Number, found.Factor.Text(j.source.radix))
}

// tellWaitingFactors names those whose lines have not been written, once each.
func (j *ecmJob) tellWaitingFactors() {
	for i, row := range j.batch.waiting {
		found, _ := j.batch.result(row)
		if found.Stage > 0 && !row.told {
			j.session.warn("%s", j.notice(row, found))
			j.batch.waiting[i].told = true
		}
	}
}

func (j *ecmJob) writeCheckpoint() error {
	// A checkpoint must not count a curve whose residue a crash could still lose.
	j.saved.sync()
	return writeCheckpoint(j.checkpoint, j.batch.ECMRun)
}

// end follows the command, which may have been interrupted. It waits for the curves, and lets no more run. It then names
// every factor that has not reached the output, and writes the checkpoint.
func (j *ecmJob) end(err error) error {
	j.mu.Lock()
	if j.batch == nil {
		return err
	}
	onlyRowsFailed := j.complete && j.session.failed > 0
	if err != nil && !onlyRowsFailed {
		for _, notice := range j.uncommitted {
			j.session.warn("%s", notice)
		}
	}
	j.tellWaitingFactors()
	if j.checkpointed.IsZero() {
		return err
	}
	if failure := j.writeCheckpoint(); failure != nil {
		return runError{errors.Join(err, failure)}
	}
	if !j.complete {
		j.session.warn("the same command goes on from %s", j.checkpoint)
	}
	return err
}
