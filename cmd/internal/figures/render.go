package figures

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/montgpu/montgpu/cmd/internal/report"
)

const (
	chartFile = "docs/modexp.svg"
	chartPart = "between"
)

var (
	pages = []string{"README.md", "docs/benchmarks.md"}
	// marked matches a block with its marks, and gives its name.
	marked = regexp.MustCompile(`(?s)<!-- figures: (\S+) -->\n.*?<!-- end -->`)
)

// takenPart is a part with its measurement.
type takenPart struct {
	Part
	Measurement
}

type measurements []takenPart

// Rendering is what the manual's files should hold.
type Rendering struct {
	// Files has their content, by their paths from the top of the repository.
	Files map[string][]byte
	// Missing names the parts that have not been taken, and Outdated those that were taken by other commands than today's.
	Missing, Outdated []string
}

// Render reads the pages and the measurements of a repository. It changes nothing.
func Render(repository fs.FS) (*Rendering, error) {
	all, missing, err := load(repository)
	if err != nil {
		return nil, err
	}
	r := &Rendering{Files: map[string][]byte{}, Missing: missing}
	for _, m := range all {
		if !slices.EqualFunc(m.Runs, m.Commands, func(r Run, c Command) bool { return r.Command == c.Text }) {
			r.Outdated = append(r.Outdated, m.Name)
		}
	}
	for _, page := range pages {
		content, err := fs.ReadFile(repository, page)
		if err != nil {
			return nil, err
		}
		if r.Files[page], err = all.fillIn(content); err != nil {
			return nil, fmt.Errorf("%s: %w", page, err)
		}
	}
	if taken := all.only(chartPart); len(taken) > 0 {
		var chart bytes.Buffer
		var joined report.Report
		for _, run := range taken[0].Runs {
			joined.Rows = append(joined.Rows, run.Report.Rows...)
		}
		if err := joined.WritePlot(&chart, "svg"); err != nil {
			return nil, err
		}
		r.Files[chartFile] = chart.Bytes()
	}
	return r, nil
}

// load reads the parts that have been taken. Those that need a GPU must come from one kind of machine.
func load(repository fs.FS) (all measurements, missing []string, err error) {
	for _, part := range Parts {
		content, err := fs.ReadFile(repository, part.File())
		if errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, part.Name)
			continue
		}
		taken := takenPart{Part: part}
		if err == nil {
			err = json.Unmarshal(content, &taken.Measurement)
		}
		if err == nil {
			err = all.admit(taken)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", part.File(), err)
		}
		all = append(all, taken)
	}
	return all, missing, nil
}

func (all measurements) admit(next takenPart) error {
	for _, other := range all {
		if !next.OnCPU && !other.OnCPU && next.kind() != other.kind() {
			return fmt.Errorf("its machine has %s, and that of %s has %s, so take one of them again", next.kind(), other.File(), other.kind())
		}
	}
	return nil
}

// kind is what machines must share for their figures to stand on one page. Their models and
// versions of Go may differ, so that one part can be taken again on another card.
func (m takenPart) kind() string {
	size := func(prefix string) string {
		_, rest, _ := strings.Cut(m.hardware(prefix), ", ")
		size, _, _ := strings.Cut(rest, ",")
		return size
	}
	return size("GPU 0: ") + " and " + size("CPU: ")
}

func (all measurements) fillIn(page []byte) ([]byte, error) {
	var errs []error
	page = marked.ReplaceAllFunc(page, func(old []byte) []byte {
		name := string(marked.FindSubmatch(old)[1])
		b, known := blocks[name]
		if !known {
			errs = append(errs, fmt.Errorf("there are no figures called %s", name))
			return old
		}
		taken := all.only(b.parts...)
		if len(taken) < len(b.parts) {
			return old
		}
		text, err := b.text(taken)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		return fmt.Appendf(nil, "<!-- figures: %s -->\n%s\n<!-- end -->", name, strings.TrimSpace(text))
	})
	return page, errors.Join(errs...)
}

func (all measurements) only(parts ...string) measurements {
	return slices.DeleteFunc(slices.Clone(all), func(m takenPart) bool { return !slices.Contains(parts, m.Name) })
}

func (all measurements) lookup() *lookup {
	l := &lookup{}
	for _, m := range all {
		l.records = append(l.records, m.records(m.Name)...)
	}
	return l
}
