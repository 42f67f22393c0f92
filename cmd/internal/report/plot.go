package report

import (
	"errors"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	_ "gonum.org/v1/plot/vg/vgimg" // the png format
	_ "gonum.org/v1/plot/vg/vgsvg" // the svg format
)

const (
	plotWidth, plotHeight = 5.2 * vg.Inch, 3.6 * vg.Inch
	legendWidth           = 1.3 * vg.Inch
	maxPanels             = 64
)

// The colours are Okabe and Ito's, which stay apart for colour-blind readers.
var (
	palette = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {86, 180, 233, 255}, {230, 159, 0, 255}}
	greys   = []color.RGBA{{110, 110, 110, 255}, {165, 165, 165, 255}}
	glyphs  = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}}
)

// WritePlot draws, for each panel, the time of a call and the rate against the
// size of the batch. The format is "svg" or "png".
func (r *Report) WritePlot(w io.Writer, format string) error {
	panels := groups(slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool { return row.Time.Median() <= 0 }), byPanel)
	if len(panels) == 0 {
		return errors.New("nothing was timed, so there is nothing to plot")
	} else if len(panels) > maxPanels {
		return errors.New("a plot holds at most 64 panels; choose some with 'montbench render --bits --variant'")
	}
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	canvas, err := draw.NewFormattedCanvas(2*plotWidth+legendWidth, vg.Length(len(panels))*plotHeight, format)
	if err != nil {
		return err
	}
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	styles := seriesStyles(r.Rows)
	for i, panel := range panels {
		strip := draw.Tiles{Rows: len(panels), Cols: 1}.At(page, 0, i)
		if err := drawPanel(strip, timed(panel), styles); err != nil {
			return err
		}
	}
	_, err = canvas.WriteTo(w)
	return err
}

type style struct {
	order int
	line  draw.LineStyle
	glyph draw.GlyphStyle
}

// seriesStyles gives each series one look throughout: automatic ones are black
// and dotted, and baselines grey and dashed.
func seriesStyles(rows []Row) map[string]style {
	styles, seen := map[string]style{}, map[Role]int{}
	for i, series := range groups(rows, bySeries) {
		role := series[0].Role
		n := seen[role]
		seen[role]++
		line := draw.LineStyle{Color: palette[n%len(palette)], Width: 1.4}
		glyph := draw.GlyphStyle{Radius: 2.4, Shape: glyphs[n%len(glyphs)]}
		switch role {
		case Automatic:
			line.Color, line.Dashes, line.Width = color.Black, []vg.Length{1, 2}, 1
			glyph.Radius, glyph.Shape = 4.5, []draw.GlyphDrawer{draw.RingGlyph{}, draw.CrossGlyph{}, draw.PlusGlyph{}}[n%3]
		case Baseline:
			line.Color, line.Dashes = greys[n%len(greys)], []vg.Length{5, 3}
		}
		glyph.Color = line.Color
		styles[series[0].Series] = style{i, line, glyph}
	}
	return styles
}

func drawPanel(strip draw.Canvas, rows []Row, styles map[string]style) error {
	unit := rows[0].Unit
	charts := []struct {
		label string
		value func(Row) float64
		tick  func(float64) string
	}{
		{"time of a batch", func(r Row) float64 { return float64(r.Time.Median()) }, func(v float64) string { return Duration(time.Duration(v)) }},
		{unit + " a second", func(r Row) float64 { return r.Time.Rate(r.Count) }, Scaled},
	}
	all := groups(rows, bySeries)
	slices.SortFunc(all, func(a, b []Row) int { return styles[a[0].Series].order - styles[b[0].Series].order })
	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.Padding, legend.TextStyle.Font.Size = true, true, 4, 10
	for column, chart := range charts {
		p := plot.New()
		p.Title.Text, p.X.Label.Text, p.Y.Label.Text = rows[0].String(), unit+" in the batch", chart.label
		p.Title.TextStyle.Font.Size, p.X.Label.TextStyle.Font.Size, p.Y.Label.TextStyle.Font.Size = 10, 10, 10
		grid := plotter.NewGrid()
		grid.Horizontal.Color, grid.Vertical.Color = color.Gray{225}, color.Gray{225}
		p.Add(grid)
		for _, series := range all {
			var xys plotter.XYs
			for _, row := range series {
				xys = append(xys, plotter.XY{X: float64(row.Count), Y: chart.value(row)})
			}
			line, points, err := plotter.NewLinePoints(xys)
			if err != nil {
				return err
			}
			name := series[0].Series
			line.LineStyle, points.GlyphStyle = styles[name].line, styles[name].glyph
			p.Add(line, points)
			if column == 0 {
				legend.Add(name, line, points)
			}
		}
		logarithmic(&p.X, Scaled)
		logarithmic(&p.Y, chart.tick)
		left := vg.Length(column) * plotWidth
		p.Draw(draw.Crop(strip, left+6, left+plotWidth-strip.Size().X-10, 8, -8))
	}
	legend.Draw(draw.Crop(strip, 2*plotWidth, 0, 0, -24))
	return nil
}

// logarithmic widens an axis to whole powers of ten, and labels those.
func logarithmic(axis *plot.Axis, label func(float64) string) {
	low := math.Floor(math.Log10(axis.Min) + 1e-9)
	high := max(math.Ceil(math.Log10(axis.Max)-1e-9), low+1)
	var ticks plot.ConstantTicks
	for power := low; power <= high; power++ {
		decade := math.Pow(10, power)
		ticks = append(ticks, plot.Tick{Value: decade, Label: strings.NewReplacer(".00", "", "10.0", "10").Replace(label(decade))})
		for n := 2.0; n < 10 && power < high; n++ {
			ticks = append(ticks, plot.Tick{Value: n * decade})
		}
	}
	axis.Min, axis.Max, axis.Scale, axis.Tick.Marker = math.Pow(10, low), math.Pow(10, high), plot.LogScale{}, ticks
}
