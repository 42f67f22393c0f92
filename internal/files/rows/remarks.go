package rows

import (
	"bytes"
	"regexp"
)

var (
	// A spreadsheet writes such as #N/A, #Name? or ##### in a cell that has no value.
	errorValue = regexp.MustCompile(`^#(#+|[\p{Lu}¡¿][\p{Lu}\d/._!?]*|\pL+[!?]|Error)($|[\s,;])`)

	// After a number, a mark with only arithmetic behind it may be a sign: Python divides with //, and 31 # + 1 may be a primorial.
	division        = regexp.MustCompile(`^//([\d(]|\s*[\d(][-+*/^()!#\d\s_]*($|[,;]|\s#|//))`)
	spacedPrimorial = regexp.MustCompile(`^#\s*([-+*/^)][-+*/^()!#\d\s_]*)?$`)

	slashes = []byte("//")
)

// isComment reports whether a line is one in any table. It asks for a blank after
// a #, since a row may begin with a label such as #1.
func isComment(text []byte) bool {
	text = trim(text)
	rest, ok := bytes.CutPrefix(text, []byte("#"))
	return ok && (len(rest) == 0 || rest[0] == ' ') || bytes.HasPrefix(text, []byte("// "))
}

// uncommented takes off the mark of a comment, which may be a header all the same.
func uncommented(text []byte) []byte {
	if rest, ok := bytes.CutPrefix(trim(text), slashes); ok {
		return rest
	}
	return bytes.TrimPrefix(text, []byte("# "))
}

// withoutRemark returns the text before the first // or # that begins a remark.
// Neither does in quotes, and a # must follow a blank, since 31# is a primorial.
func withoutRemark(text []byte) []byte {
	if bytes.IndexByte(text, '#') < 0 && !bytes.Contains(text, slashes) {
		return text
	}
	quoted, afterBlank := false, true
	margin := len(text) - len(bytes.TrimLeftFunc(text, isBlank))
	for at := margin; at < len(text); at++ {
		c, rest := text[at], text[at:]
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case bytes.HasPrefix(rest, slashes):
			return cutUnless(text, at, at > margin && division.Match(rest))
		case c == '#' && afterBlank:
			return cutUnless(text, at, errorValue.Match(rest) || at > margin && spacedPrimorial.Match(rest))
		}
		afterBlank = c == ' ' || c == '\t'
	}
	return text
}

// beforeRemark is withoutRemark for a line whose table may have other columns, and so rows that begin with #.
func beforeRemark(text []byte) []byte {
	if own := withoutRemark(text); !isEmptyRow(own) {
		return own
	}
	return text
}

// cutUnless leaves a doubtful mark where it is, so that the row is refused and not misread.
func cutUnless(text []byte, at int, doubtful bool) []byte {
	if doubtful {
		return text
	}
	return text[:at]
}
