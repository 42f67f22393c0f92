package figures

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// These are Nsight Compute's names for how much of the time a pipe is busy.
const (
	tensorPipe  = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active"
	integerPipe = "sm__pipe_fmaheavy_cycles_active.avg.pct_of_peak_sustained_active"
)

var pipeLine = regexp.MustCompile(`(?m)^\s*(sm__pipe_\S+)\s+%\s+([0-9.]+)\s*$`)

// profiled has Nsight Compute watch the pipes, in a montbench whose last kernel called "run" is the one of interest.
func profiled(name, arguments string) Command {
	text := "ncu --clock-control none --kernel-name run --metrics " + tensorPipe + "," + integerPipe + " montbench " + arguments
	return Command{Text: text, Args: strings.Fields(text), read: func(run *Run, output []byte) (err error) {
		b := Benchmark{Name: name, Iterations: 1, Metrics: map[string]float64{}}
		for _, line := range pipeLine.FindAllStringSubmatch(string(output), -1) {
			if b.Metrics[line[1]], err = strconv.ParseFloat(line[2], 64); err != nil {
				return err
			}
		}
		if len(b.Metrics) == 0 {
			return errors.New("it profiled nothing")
		}
		run.Benchmarks = []Benchmark{b}
		return nil
	}}
}
