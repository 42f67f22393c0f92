package report

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func row(series string, role Role, count int, d time.Duration) Row {
	return Row{Panel: Panel{Suite: "modexp", Bits: 2048, Unit: "items"}, Series: series, Role: role, Count: count, Time: Samples{d}}
}

func TestSamples(t *testing.T) {
	s := Samples{500, 100, 300, 200, 9000}
	require.EqualValues(t, 300, s.Median())
	require.EqualValues(t, 300, s[:2].Median())
	require.InDelta(t, 0.5, s.Spread(), 1e-9)
	require.InEpsilon(t, 1e7, s.Rate(3), 1e-9)
	require.Zero(t, Samples{}.Rate(3))
	require.Equal(t, "1.00 ms", Duration(999_700))
}

func TestFindings(t *testing.T) {
	rows := []Row{
		row("fine", Forced, 1, 10), row("coarse", Forced, 1, 100), row("auto", Automatic, 1, 11),
		row("fine", Forced, 64, 90), row("coarse", Forced, 64, 100), row("auto", Automatic, 64, 135), row("gmp", Baseline, 64, 1),
		row("fine", Forced, 512, 700), row("coarse", Forced, 512, 100),
	}
	require.Equal(t, []string{
		"Between coarse and fine on the GPU, fine wins from 1 to 64, and coarse wins at 512.",
		"At its worst, auto takes +50% against the best forced choice: fine, at a count of 64.",
	}, findings(rows))

	rows[7].Time = nil
	require.Equal(t, "Between coarse and fine on the GPU, fine wins from 1 to 64.", findings(rows)[0])
}

func TestKernelTimeIsInEveryTextOutput(t *testing.T) {
	r := &Report{Rows: []Row{row("fine", Forced, 10, 4*time.Millisecond)}}
	r.Rows[0].KernelTime = Samples{2 * time.Millisecond}
	var out bytes.Buffer
	require.NoError(t, r.WriteJSON(&out))
	require.Contains(t, out.String(), `"kernel_rate": 5000`)
	again, err := Read(&out)
	require.NoError(t, err)
	require.Equal(t, r, again)

	require.NoError(t, r.WriteTable(&out))
	require.NoError(t, r.WriteCSV(&out))
	require.NoError(t, r.WriteBenchstat(&out))
	require.Regexp(t, `4.00 ms +1 +2.50 k +2.00 ms +5.00 k`, out.String())
	require.Contains(t, out.String(), ",2500.0,2000000.0,5000.0,")
	require.Contains(t, out.String(), "BenchmarkMODEXP/bits=2048/count=10/series=fine 1 4000000 ns/op 2500.0 items/s 2000000 kernel-ns/op\n")
}

func TestNamesStayText(t *testing.T) {
	r := &Report{Rows: []Row{row("=1+1<b>&", Forced, 1, 1000)}}
	var csv, svg strings.Builder
	require.NoError(t, r.WriteCSV(&csv))
	require.Contains(t, csv.String(), ",'=1+1<b>&,")
	require.NoError(t, r.WritePlot(&svg, "svg"))
	require.NoError(t, xml.Unmarshal([]byte(svg.String()), new(struct{})))
	require.Contains(t, svg.String(), "=1+1&lt;b&gt;&amp;")
}

func TestTheSummaryFitsAScreen(t *testing.T) {
	r := Report{Machine: []string{"CPU: " + strings.Repeat("a long name ", 9), "GPU 0"}}
	// Each series takes a fixed time, and a time for each item.
	for series, takes := range map[string][2]time.Duration{
		"auto": {1, 1}, "coarse": {90e6, 3000}, "warp": {7e6, 2900}, "fine": {1e6, 9000}, "tensor": {5e6, 650},
		"cpu-coarse": {4e6, 30e3}, "cpu-fine": {0.5e6, 200e3}, "math/big": {4e6, 400e3}, "gmp": {3e6, 350e3},
	} {
		for _, count := range []int{1, 8, 256, 4096, 32768, 101376} {
			role := map[bool]Role{true: Automatic, false: Forced}[series == "auto"]
			if took := takes[0] + time.Duration(count)*takes[1]; took < time.Second {
				r.Rows = append(r.Rows, row(series, role, count, took))
			}
		}
	}
	var out strings.Builder
	require.NoError(t, r.WriteSummary(&out))
	require.Regexp(t, `best strategy +GPU +1.01 ms +1.07 ms +3.30 ms +7.66 ms +26.3 ms +70.9 ms\n`, out.String())
	require.Regexp(t, `GMP +CPU +3.35 ms +5.80 ms +92.6 ms +- +- +-\n`, out.String())
	require.Contains(t, out.String(), "Quickest: cpu-fine at 1, fine from 8 to 256, tensor from 4096 to 101376, with 1.43 M a second.")
	require.Contains(t, out.String(), "Coarse gives each number one thread")
	require.Equal(t, 20, strings.Count(out.String(), "\n"))
	for line := range strings.Lines(out.String()) {
		require.LessOrEqual(t, utf8.RuneCountInString(line), screenWidth+1)
	}
}

func TestTheSummaryOfACPU(t *testing.T) {
	summary := func(rows ...Row) string {
		var out strings.Builder
		require.NoError(t, (&Report{Rows: rows}).WriteSummary(&out))
		return out.String()
	}
	coarse := []Row{row("cpu-coarse", Forced, 1, 30), row("cpu-coarse", Forced, 16, 100)}
	require.Contains(t, summary(coarse...), "\nFine was not run: on a CPU it needs AVX2.\n")

	both := summary(append(coarse, row("cpu-fine", Forced, 1, 20), row("cpu-fine", Forced, 16, 160))...)
	require.Contains(t, both, "Coarse gives each number a lane")
	require.Contains(t, both, "Between coarse and fine on the CPU, fine wins at 1, and coarse wins at 16.")
	require.NotContains(t, both, "not run")
}
