// Package figures takes the manual's measurements, and writes its tables and charts from them.
//
// A [Part] is a list of commands that takes a few minutes at most. [Part.Take] runs them, and
// their results are kept as docs/figures/NAME.json. A page marks the place of a table:
//
//	<!-- figures: NAME -->
//	<!-- end -->
//
// [Render] fills in each such place from the JSON. It leaves one alone whose parts have not been taken.
// A part with no table is only linked from the page.
package figures
