package rows

import (
	"bytes"
	"regexp"
)

var (
	// bc and dc end each piece of a long number with a backslash. A path that ends in one does not match.
	backslashed = regexp.MustCompile(`((^|[\s,;="'(^*+-])(0[xX])?[[:xdigit:]]*|[[:xdigit:]]{8})\\$`)
	// OpenSSL prints a number as bytes with colons, and all its lines but the last end in one.
	colonHex = regexp.MustCompile(`^([[:xdigit:]]{2}:){3,}([[:xdigit:]]{2})?$`)

	errCutShort = problemf("bc writes numbers on one line with BC_LINE_LENGTH=0", "the number is wrapped, and its next line is missing")
)

// unwrapper joins the lines of a wrapped number, so that no piece passes for a
// number of its own. The whole has the number of its first line.
type unwrapper struct {
	source *Lines

	whole  Line // its Number is 0 between wrapped numbers
	indent []byte
	last   int // the number of the latest piece
}

// Read is [Lines.Read].
func (u *unwrapper) Read() ([]Line, error) {
	var joined []Line
	for len(joined) == 0 {
		lines, err := u.source.Read()
		if err != nil && u.whole.Number != 0 {
			return []Line{u.cutShort()}, nil // the error comes again
		} else if err != nil {
			return nil, err
		}
		joined = make([]Line, 0, len(lines))
		for _, line := range lines {
			if u.whole.Number != 0 && line.Number != u.last+1 {
				joined = append(joined, u.cutShort())
			}
			if whole, ok := u.add(line); ok {
				joined = append(joined, whole)
			}
		}
	}
	return joined, nil
}

func (u *unwrapper) cutShort() Line {
	line := Line{Number: u.whole.Number, Err: errCutShort}
	u.whole = Line{}
	return line
}

// add returns the whole line that this one completes, if it does.
func (u *unwrapper) add(line Line) (whole Line, ok bool) {
	text := bytes.TrimRight(line.Text, " \t")
	piece, slash := bytes.CutSuffix(text, []byte(`\`))
	colon := bytes.HasSuffix(text, []byte(":"))
	if u.whole.Number == 0 {
		begins := slash && backslashed.Match(text) && !isComment(text) || colon && colonHex.Match(trim(text))
		if !begins {
			return line, true
		}
		u.whole.Number = line.Number
		u.indent = text[:len(text)-len(bytes.TrimLeft(text, " \t"))]
	} else {
		piece = bytes.TrimPrefix(piece, u.indent)
	}
	u.last = line.Number
	if line.Err != nil || len(u.whole.Text)+len(piece) > MaxLine {
		u.whole.Text, u.whole.Err = nil, ErrLongLine
	} else if u.whole.Err == nil {
		u.whole.Text = append(u.whole.Text, piece...)
	}
	if slash || colon {
		return Line{}, false
	}
	whole, u.whole = u.whole, Line{}
	return whole, true
}
