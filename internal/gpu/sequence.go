package gpu

import (
	"time"

	"github.com/montgpu/montgpu/cuda"
)

// sequence gives work to a lane's stream, and does nothing after its first error.
type sequence struct {
	lane *lane
	err  error
}

func (q *sequence) then(f func() error) {
	if q.err == nil {
		q.err = f()
	}
}

// upload copies the start of the staging buffer to the same place on the GPU.
func (q *sequence) upload(end int) {
	l := q.lane
	q.then(func() error { return l.card.context.Upload(l.stream, l.memory, l.staging[:end]) })
}

func (q *sequence) download(from, to int) {
	l := q.lane
	q.then(func() error { return l.card.context.Download(l.stream, l.staging[from:to], l.memory+cuda.Ptr(from)) })
}

func (q *sequence) zero(from, to int) {
	l := q.lane
	q.then(func() error { return l.card.context.Zero(l.stream, l.memory+cuda.Ptr(from), to-from) })
}

func (q *sequence) launch(launches ...cuda.Launch) {
	for _, launch := range launches {
		q.then(func() error { return q.lane.card.context.Launch(q.lane.stream, launch) })
	}
}

func (q *sequence) record(e cuda.Event) {
	q.then(func() error { return q.lane.card.context.Record(q.lane.stream, e) })
}

func (q *sequence) wait(expected time.Duration) {
	q.then(func() error { return q.lane.wait(expected) })
}
