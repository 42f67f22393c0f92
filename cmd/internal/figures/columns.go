package figures

import (
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

// quantity is the number in a cell, or NaN where there is none.
type quantity func(*cell) float64

// measured is a value of the record that has some more labels.
func measured(value, labels string) quantity {
	return func(c *cell) float64 {
		if v, ok := c.find(labels).values[value]; ok {
			return v
		}
		return math.NaN()
	}
}

// quoted holds figures that this package does not take, by the length of the modulus.
type quoted map[int]float64

func (q quoted) quantity(c *cell) float64 {
	if v, ok := q[c.bits()]; ok {
		return v
	}
	return math.NaN()
}

// bits returns the size in the cell's labels, or 0.
func (c *cell) bits() int {
	for _, label := range c.labels {
		if digits, ok := strings.CutPrefix(label, "bits="); ok {
			bits, _ := strconv.Atoi(digits)
			return bits
		}
	}
	return 0
}

func (q quantity) over(divisor quantity) quantity {
	return func(c *cell) float64 { return q(c) / divisor(c) }
}

func (q quantity) times(factor float64) quantity {
	return func(c *cell) float64 { return q(c) * factor }
}

// show returns the column of a quantity in some format.
func show(title string, format func(float64) string, q quantity) column {
	return column{title, func(c *cell) string {
		v := q(c)
		if math.IsNaN(v) {
			return ""
		}
		return format(v)
	}}
}

func timeOf(title, labels string) column { return show(title, duration, measured(callTime, labels)) }

func rateOf(title, labels string) column {
	return show(title, report.Scaled, measured(callRate, labels))
}

func kernelRateOf(title, labels string) column {
	return show(title, report.Scaled, measured(kernelRate, labels))
}

func countOf(title, labels string) column { return show(title, whole, measured(count, labels)) }

func duration(nanoseconds float64) string { return report.Duration(time.Duration(nanoseconds)) }

func tenths(v float64) string { return strconv.FormatFloat(v, 'f', 1, 64) }

func hundredths(v float64) string { return strconv.FormatFloat(v, 'f', 2, 64) }

func whole(v float64) string { return message.NewPrinter(language.English).Sprintf("%.0f", v) }
