package figures

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// install puts a shell script on the PATH.
func install(t *testing.T, name, script string) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a shell")
	}
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
}

func installMontbench(t *testing.T) {
	install(t, "montbench", `echo '{"machine": ["CPU: a core"], "rows": [{"suite": "modexp", "count": 4, "time_ns": [2000]}]}'`)
}

func TestTakeKeepsWhatEachKindOfCommandWrote(t *testing.T) {
	installMontbench(t)
	install(t, "cpu.test", fmt.Sprintf(`echo "cpu: a core"; echo "BenchmarkRatio/$WORD/$3-%d  7  2.5 x-GMP  3 ns/item"`, runtime.GOMAXPROCS(0)))
	part := Part{OnCPU: true, Commands: []Command{
		montbench("modexp"),
		goBenchmark("internal/cpu", "Ratio", "-cpu=1").with("WORD=avx2"),
		verbatim("echo no mismatch"),
	}}
	m, err := part.Take(t.Context(), "abc", io.Discard)
	require.NoError(t, err)
	require.Equal(t, []string{"CPU: a core"}, m.Machine)
	require.InDelta(t, 2e6, m.records("")[0].values[callRate], 1e-3)
	require.Equal(t, Run{
		Command:    "WORD=avx2 go test ./internal/cpu -run '^$' -bench 'Ratio' -cpu=1",
		Benchmarks: []Benchmark{{"Ratio/avx2/-test.cpu=1", 7, map[string]float64{"x-GMP": 2.5, "ns/item": 3}}},
	}, m.Runs[1])
	require.Equal(t, "no mismatch", m.Runs[2].Text)
}

func TestAProfileKeepsTheLastLaunch(t *testing.T) {
	install(t, "ncu", fmt.Sprintf(`for share in 1.5 67.92; do echo "    %s    %%    $share"; done`, tensorPipe))
	run, err := profiled("one", "modexp").run(t.Context(), io.Discard)
	require.NoError(t, err)
	require.Equal(t, []Benchmark{{"one", 1, map[string]float64{tensorPipe: 67.92}}}, run.Benchmarks)

	install(t, "ncu", "echo no kernels")
	_, err = profiled("one", "modexp").run(t.Context(), io.Discard)
	require.ErrorContains(t, err, "it profiled nothing")
}

func TestTakeKeepsNothingOfAPartThatFails(t *testing.T) {
	installMontbench(t)
	install(t, "failing.test", "echo a wrong result; exit 1")
	install(t, "skipping.test", "echo PASS")
	for want, part := range map[string]Part{
		"it needs a GPU":      {Commands: []Command{montbench("modexp")}},
		"a wrong result":      {OnCPU: true, Commands: []Command{montbench("modexp"), goBenchmark("failing", ".")}},
		"it measured nothing": {OnCPU: true, Commands: []Command{goBenchmark("skipping", ".")}},
	} {
		var log strings.Builder
		m, err := part.Take(t.Context(), "abc", &log)
		require.Nil(t, m)
		require.Error(t, err)
		require.Contains(t, log.String()+err.Error(), want)
	}
}
