package card

// secretTurns is how many large chunks of secrets run their kernels at once. A chunk's last small kernels wait behind the
// others' large ones, so chunks that run together end together. Were that all four, the card
// would idle while they are wiped and packed again.
const secretTurns = 2

// turn is a chunk's place among the others' kernels. Packing and uploading do not wait for it.
// A channel that is nil does not apply.
type turn struct {
	// after is closed when the chunk's leader has run, and the chunk closes `leads` for its own followers.
	after, leads chan struct{}
	// tickets are the card's turns for secrets, of which the chunk may be holding one.
	tickets chan struct{}
	holding bool
}

// await returns when the chunk may launch its kernels, or the queue has been cancelled.
func (t *turn) await(q *Queue) {
	if t.after == nil && t.tickets == nil {
		return
	}
	q.Flush()
	if t.after != nil {
		select {
		case <-t.after:
		case <-q.ctx.Done():
		}
	}
	if t.tickets != nil {
		select {
		case t.tickets <- struct{}{}:
			t.holding = true
		case <-q.ctx.Done():
		}
	}
	q.Fail(q.ctx.Err())
}

// pass ends the turn once what is queued has run. It waits only if another chunk may be waiting too.
func (t *turn) pass(q *Queue) {
	if t.leads != nil || t.holding && len(t.tickets) == secretTurns {
		_ = q.Wait()
		t.end()
	}
}

// end lets the others go on. It may be called again.
func (t *turn) end() {
	if t.leads != nil {
		close(t.leads)
	}
	if t.holding {
		<-t.tickets
	}
	*t = turn{}
}
