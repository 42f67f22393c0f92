package figures

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

const repository = "../../.."

func TestThePagesMatchTheirJSON(t *testing.T) {
	r, err := Render(os.DirFS(repository))
	require.NoError(t, err)
	for path, want := range r.Files {
		got, err := os.ReadFile(repository + "/" + path)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got), "%s differs from docs/figures: run scripts/figures", path)
	}
	require.Empty(t, r.Missing, "take these parts with scripts/figures")
}

func TestEveryBlockStandsOnceAndEveryPartIsShown(t *testing.T) {
	var marks, shown, parts []string
	for _, page := range pages {
		content, err := os.ReadFile(repository + "/" + page)
		require.NoError(t, err)
		for _, match := range marked.FindAllSubmatch(content, -1) {
			marks = append(marks, string(match[1]))
		}
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(blocks)), marks)

	for _, b := range blocks {
		shown = append(shown, b.parts...)
	}
	for _, p := range Parts {
		parts = append(parts, p.Name)
	}
	require.ElementsMatch(t, parts, slices.Compact(slices.Sorted(slices.Values(shown))))
}

const typedPage = "Before.\n<!-- figures: curves -->\ntyped\n<!-- end -->\nAfter.\n"

// curvesMeasurement has 1,000 curves of each size. Stage 1 takes as many ms as the size has bits, and half of that in kernels.
func curvesMeasurement() *Measurement {
	m := measurementOf("curves")
	for _, bits := range []int{250, 500, 1000, 2000} {
		took := time.Duration(bits) * time.Millisecond
		for variant, kernels := range map[string]time.Duration{"op=stage1 b1=11000": took / 2, "op=ecm b1=11000": took * 9 / 10} {
			m.Runs[0].Report.Rows = append(m.Runs[0].Report.Rows, report.Row{
				Panel: report.Panel{Suite: "prime", Bits: bits, Variant: variant}, Count: 1000, Series: "gpu-auto",
				Time: report.Samples{took, 9 * took, took}, KernelTime: report.Samples{kernels},
			})
		}
	}
	return m
}

func partNamed(name string) Part {
	return Parts[slices.IndexFunc(Parts, func(p Part) bool { return p.Name == name })]
}

func measurementOf(part string) *Measurement {
	m := &Measurement{Date: time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC), Machine: []string{"CPU: a core, 1 threads", "GPU 0: a card, 2 multiprocessors"}}
	for _, c := range partNamed(part).Commands {
		m.Runs = append(m.Runs, Run{Command: c.Text, Report: &report.Report{}})
	}
	return m
}

func render(t *testing.T, page string, taken map[string]*Measurement) (*Rendering, error) {
	files := fstest.MapFS{"README.md": {}, "docs/benchmarks.md": {Data: []byte(page)}}
	for name, m := range taken {
		content, err := m.JSON()
		require.NoError(t, err)
		files[partNamed(name).File()] = &fstest.MapFile{Data: content}
	}
	return Render(files)
}

func TestATableIsWrittenFromItsPart(t *testing.T) {
	r, err := render(t, typedPage, map[string]*Measurement{"curves": curvesMeasurement()})
	require.NoError(t, err)
	require.NotContains(t, r.Missing, "curves")
	require.Equal(t, strings.Join([]string{
		"Before.",
		"<!-- figures: curves -->",
		"| Bits | Stage 1, whole call | Its kernels alone | GMP-ECM | Stage 2 over stage 1, by kernel time |",
		"|---|---:|---:|---:|---:|",
		"| 250 | 4.00 k | 8.00 k | 26.1 k | 0.80 |",
		"| 500 | 2.00 k | 4.00 k | 26.1 k | 0.80 |",
		"| 1000 | 1.00 k | 2.00 k | 12.6 k | 0.80 |",
		"| 2000 | 500 | 1.00 k | 4.15 k | 0.80 |",
		"",
		"From [curves.json](figures/curves.json): a card, 2026-01-02.",
		"",
		"```sh",
		partNamed("curves").Commands[0].Text,
		"```",
		"<!-- end -->",
		"After.",
		"",
	}, "\n"), string(r.Files["docs/benchmarks.md"]))
}

func TestATableWaitsForItsPart(t *testing.T) {
	r, err := render(t, typedPage, nil)
	require.NoError(t, err)
	require.Equal(t, typedPage, string(r.Files["docs/benchmarks.md"]))
	require.Len(t, r.Missing, len(Parts))
}

func TestRenderRefuses(t *testing.T) {
	without := func(drop func(report.Row) bool) func(*Measurement) {
		return func(m *Measurement) { m.Runs[0].Report.Rows = slices.DeleteFunc(m.Runs[0].Report.Rows, drop) }
	}
	for want, change := range map[string]func(*Measurement){
		`nothing was measured for the row "500"`:       without(func(r report.Row) bool { return r.Bits == 500 }),
		`nothing was measured for the column "Stage 2`: without(func(r report.Row) bool { return strings.Contains(r.Variant, "ecm") }),
		"2 records have the labels":                    func(m *Measurement) { m.Runs[1].Report = m.Runs[0].Report },
		"commands have changed":                        func(m *Measurement) { m.Runs[0].Command += " --runs 2" },
		"comes from another machine":                   func(m *Measurement) { m.Machine[1] = "GPU 0: another card" },
	} {
		m := curvesMeasurement()
		change(m)
		_, err := render(t, typedPage, map[string]*Measurement{"curves": m, "aes": measurementOf("aes")})
		require.ErrorContains(t, err, want)
	}

	_, err := render(t, "<!-- figures: kurves -->\n<!-- end -->", nil)
	require.ErrorContains(t, err, "docs/benchmarks.md: there are no figures called kurves")
}

func TestTheChartAndItsFindingsComeFromOnePart(t *testing.T) {
	m := measurementOf(chartPart)
	for series, times := range map[string][2]time.Duration{"fine": {10, 900}, "coarse": {100, 200}} {
		for i, count := range []int{1, 64} {
			row := report.Row{Panel: report.Panel{Bits: 2048}, Series: series, Role: report.Forced, Count: count, Time: report.Samples{times[i]}}
			m.Runs[0].Report.Rows = append(m.Runs[0].Report.Rows, row)
		}
	}
	r, err := render(t, "<!-- figures: between -->\n<!-- end -->", map[string]*Measurement{chartPart: m})
	require.NoError(t, err)
	require.Contains(t, string(r.Files["docs/benchmarks.md"]), "- 2048 bits. Between coarse and fine on the GPU, fine wins at 1, and coarse wins at 64.")
	require.Contains(t, string(r.Files[chartFile]), ">coarse</text>")
}
