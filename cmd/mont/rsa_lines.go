package main

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/montgpu/montgpu/internal/files/rows"
)

var errNotBase64 = withHint(errors.New("not base64"), "each line holds one item in base64; --binary takes a whole file as it is")

// fromBase64 takes either alphabet, with or without padding.
func fromBase64(text []byte) ([]byte, error) {
	text = bytes.TrimSpace(text)
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	data, err := encoding.Strict().AppendDecode(nil, bytes.TrimRight(text, "="))
	if err != nil {
		return nil, blameHex(text, errNotBase64)
	}
	return data, nil
}

// blameHex names the likely cause of err, which may be nil, if the item's text is hex.
func blameHex(text []byte, err error) error {
	if err == nil || !looksLikeHex(text) {
		return err
	}
	return withHint(fmt.Errorf("%w: it looks like hex", err), "'xxd -r -p' turns one item from hex into raw bytes, and 'base64 -w0' those into a line")
}

// messageLines gives a blank line as the empty message that it encodes, so that
// results stay beside their messages. Blank lines at the very end are dropped.
type messageLines struct {
	source *rows.Lines
	ahead  []rows.Line // read, not blank, and not yet given
	number int         // of the last line given
}

func newMessageLines(in io.Reader) *messageLines { return &messageLines{source: rows.NewLines(in)} }

func (m *messageLines) Read() (lines []rows.Line, err error) {
	if len(m.ahead) == 0 {
		if m.ahead, err = m.source.Read(); err != nil {
			return nil, err
		}
	}
	for len(m.ahead) > 0 && len(lines) < 1024 {
		m.number++
		line := rows.Line{Number: m.number}
		if m.ahead[0].Number == m.number {
			line, m.ahead = m.ahead[0], m.ahead[1:]
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// messages returns the input's lines as messages. Any base64 is a message, so what
// was meant otherwise can only get a warning.
func (s *session) messages() lineSource {
	return &doubtedMessages{source: newMessageLines(s.in), warn: s.warnAt}
}

// wrapWidths are those at which openssl and base64 break lines.
var wrapWidths = []int{64, 76}

// doubtedMessages warns of the first line that looks like hex or like wrapped base64.
type doubtedMessages struct {
	source lineSource
	warn   func(line int, text string)

	warned bool
	// widest is the length of the longest line so far, and full says that the latest was wrapped at it.
	widest int
	full   bool
}

func (d *doubtedMessages) Read() ([]rows.Line, error) {
	lines, err := d.source.Read()
	for i := 0; i < len(lines) && !d.warned; i++ {
		text := bytes.TrimSpace(lines[i].Text)
		switch {
		case looksLikeHex(text):
			d.warn(lines[i].Number, "looks like hex, and is read as base64; 'xxd -r -p | base64 -w0' converts one message")
			d.warned = true
		case d.full && len(text) > 0 && len(text) <= d.widest:
			d.warn(lines[i].Number, "looks like wrapped base64, but each line is a message of its own; 'base64 -w0' writes one line")
			d.warned = true
		}
		d.widest = max(d.widest, len(text))
		d.full = len(text) == d.widest && slices.Contains(wrapWidths, d.widest) && !bytes.HasSuffix(text, []byte("="))
	}
	return lines, err
}
