package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A run shorter than quietStart shows no progress.
const quietStart = 300 * time.Millisecond

// console shares standard error between messages and, on a terminal, a progress bar.
type console struct {
	mu      sync.Mutex
	enabled bool
	start   time.Time
	bar     *progressbar.ProgressBar
	// done and total are the latest progress.
	done, total int64
}

func newConsole() *console {
	return &console{enabled: term.IsTerminal(int(os.Stderr.Fd())), start: time.Now()}
}

// progress shows how much of the work is done: for an input, the bytes that have
// their results. The total is -1 if it is not known.
func (c *console) progress(done, total int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done, c.total = done, total
	c.draw()
}

// busy keeps the bar's clock going while work runs, of which one item may take long.
func (c *console) busy(work func()) {
	ticker, ended := time.NewTicker(quietStart), make(chan struct{})
	defer close(ended)
	go func() {
		for {
			select {
			case <-ticker.C:
				c.mu.Lock()
				c.draw()
				c.mu.Unlock()
			case <-ended:
				return
			}
		}
	}()
	work()
}

func (c *console) draw() {
	done, total := c.done, c.total
	if !c.enabled || time.Since(c.start) < quietStart {
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionShowBytes(total < 0), progressbar.OptionSetWidth(25),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetPredictTime(total > 0))
	}
	_ = c.bar.Set64(done) // it fails only if the file has grown
	if done == 0 {
		_ = c.bar.RenderBlank()
	}
}

// clear runs write, which puts text on the terminal, with the bar out of its way.
func (c *console) clear(write func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	write()
}

// Write prints a message.
func (c *console) Write(p []byte) (n int, err error) {
	c.clear(func() { n, err = os.Stderr.Write(p) })
	return n, err
}

// restart removes the bar, so that the next work gets one with a clock of its own.
func (c *console) restart(total int64) {
	c.clear(func() {
		c.bar = nil
		c.start = time.Now()
		c.done, c.total = 0, total
	})
}

// close removes the bar for good.
func (c *console) close() { c.clear(func() { c.enabled, c.bar = false, nil }) }
