package report

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"
	"time"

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
		"On the GPU, coarse overtakes fine between counts of 64 and 512.",
		"At its worst, auto takes +50% against the best forced choice: fine, at a count of 64.",
	}, findings(rows))

	rows[7].Time = nil
	require.Contains(t, findings(rows)[0], "fine still leads coarse at a count of 64")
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
