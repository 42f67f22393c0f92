package figures

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
)

// Benchmark is a line of Go's benchmark format.
type Benchmark struct {
	Name       string             `json:"name"`
	Iterations int                `json:"iterations"`
	Metrics    map[string]float64 `json:"metrics"`
}

func readBenchmarks(run *Run, output []byte) error {
	for line := range strings.Lines(string(output)) {
		rest, ok := strings.CutPrefix(line, "Benchmark")
		if fields := strings.Fields(rest); ok && len(fields) >= 2 {
			b, err := parseBenchmark(fields)
			if err != nil {
				return fmt.Errorf("the line %q: %w", line, err)
			}
			run.Benchmarks = append(run.Benchmarks, b)
		}
	}
	if len(run.Benchmarks) == 0 {
		return errors.New("it measured nothing")
	}
	return nil
}

// parseBenchmark reads a name, a number of iterations, and pairs of a value and its unit.
func parseBenchmark(fields []string) (b Benchmark, err error) {
	b.Name = strings.TrimSuffix(fields[0], fmt.Sprint("-", runtime.GOMAXPROCS(0)))
	b.Metrics = map[string]float64{}
	b.Iterations, err = strconv.Atoi(fields[1])
	for i := 2; i+1 < len(fields) && err == nil; i += 2 {
		b.Metrics[fields[i+1]], err = strconv.ParseFloat(fields[i], 64)
	}
	return b, err
}
