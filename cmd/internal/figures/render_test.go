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

func TestEveryBlockStandsOnceAndEveryPartIsLinked(t *testing.T) {
	var marks []string
	var text string
	for _, page := range pages {
		content, err := os.ReadFile(repository + "/" + page)
		require.NoError(t, err)
		text += string(content)
	}
	for _, match := range marked.FindAllStringSubmatch(text, -1) {
		marks = append(marks, match[1])
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(blocks)), marks)
	for _, p := range Parts {
		require.True(t, strings.Contains(text, "(figures/"+p.Name+".json)"), "no page links the part %s", p.Name)
	}
}

const typedPage = "Before.\n<!-- figures: curves -->\ntyped\n<!-- end -->\nAfter.\n"

// curvesMeasurement has 1,000 curves of each size. Stage 1 takes as many ms as the size has bits, and half of that in kernels.
func curvesMeasurement() *Measurement {
	m := measurementOf("curves")
	for _, bits := range []int{250, 500, 1000, 2000, 3000} {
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
		"| 3000 | 333 | 667 | | 0.80 |",
		"",
		"From `" + partNamed("curves").Commands[0].Text + "`, on a card: [curves.json](figures/curves.json).",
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
		"its machine has 2 multiprocessors and 1 threads, and that of docs/figures/curves.json has 9": func(m *Measurement) {
			m.Machine[1] = "GPU 0: a card, 9 multiprocessors"
		},
	} {
		m := curvesMeasurement()
		change(m)
		_, err := render(t, typedPage, map[string]*Measurement{"curves": m, "aes": measurementOf("aes")})
		require.ErrorContains(t, err, want)
	}

	_, err := render(t, "<!-- figures: kurves -->\n<!-- end -->", nil)
	require.ErrorContains(t, err, "docs/benchmarks.md: there are no figures called kurves")
}

func TestAPartMayBeTakenAgainOnAnotherCardOfTheKind(t *testing.T) {
	m := curvesMeasurement()
	m.Machine = []string{"CPU: a later core, 1 threads, go2", "GPU 0: a later card, 2 multiprocessors"}
	r, err := render(t, typedPage, map[string]*Measurement{"curves": m, "aes": measurementOf("aes")})
	require.NoError(t, err)
	require.Contains(t, string(r.Files["docs/benchmarks.md"]), "on a later card: ")
}

func TestAnOutdatedPartShowsTheCommandThatTookIt(t *testing.T) {
	m := curvesMeasurement()
	m.Runs[0].Command = "montbench prime --old"
	r, err := render(t, typedPage, map[string]*Measurement{"curves": m})
	require.NoError(t, err)
	require.Equal(t, []string{"curves"}, r.Outdated)
	require.Contains(t, string(r.Files["docs/benchmarks.md"]), "From `montbench prime --old`")
}

func TestTheChartJoinsTheRunsOfItsPart(t *testing.T) {
	m := measurementOf(chartPart)
	for i, series := range []string{"coarse", "fine"} {
		row := report.Row{Panel: report.Panel{Bits: 2048}, Series: series, Role: report.Forced, Count: 8, Time: report.Samples{100}}
		m.Runs[i].Report.Rows = []report.Row{row}
	}
	r, err := render(t, "", map[string]*Measurement{chartPart: m})
	require.NoError(t, err)
	require.Contains(t, string(r.Files[chartFile]), ">coarse</text>")
	require.Contains(t, string(r.Files[chartFile]), ">fine</text>")
}
