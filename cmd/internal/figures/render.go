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
	// Missing names the parts that have not been taken.
	Missing []string
}

// Render reads the pages and the measurements of a repository. It changes nothing.
func Render(repository fs.FS) (*Rendering, error) {
	all, missing, err := load(repository)
	if err != nil {
		return nil, err
	}
	r := &Rendering{Files: map[string][]byte{}, Missing: missing}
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
		if err := taken[0].Runs[0].Report.WritePlot(&chart, "svg"); err != nil {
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
	if !slices.EqualFunc(next.Runs, next.Commands, func(r Run, c Command) bool { return r.Command == c.Text }) {
		return errors.New("the part's commands have changed, so take it again")
	}
	for _, other := range all {
		if !next.OnCPU && !other.OnCPU && !slices.Equal(next.Machine, other.Machine) {
			return fmt.Errorf("it comes from another machine than %s, so take one of them again", other.File())
		}
	}
	return nil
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
