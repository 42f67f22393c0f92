package prime

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/num/ecm"
)

// The causes for which [ECMRun.Restore] fails.
var (
	ErrBadCheckpoint   = errors.New("it is no checkpoint that can be read")
	ErrOtherCheckpoint = errors.New("the checkpoint is of another run")
)

const checkpointFormat, checkpointVersion = "montgpu ecm checkpoint", 1

// The types of a checkpoint's JSON, which docs/prime.md describes. Every later release must read it.
type (
	storedFile struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
		// Run is a storedRun, and SHA256 the digest of its text without white space.
		Run    json.RawMessage `json:"run"`
		SHA256 string          `json:"sha256"`
	}
	storedRun struct {
		B1      int64          `json:"b1"`
		B2      int64          `json:"b2"`
		Sigma   uint32         `json:"sigma"`
		Curves  int            `json:"curves"`
		Numbers []storedSearch `json:"numbers"`
	}
	storedSearch struct {
		N      string        `json:"n"`
		Tried  int           `json:"tried"`
		Factor string        `json:"factor,omitempty"`
		Stage  int           `json:"stage,omitempty"`
		Begun  []storedCurve `json:"begun,omitempty"`
	}
	storedCurve struct {
		Steps   int    `json:"steps"`
		Bound   int64  `json:"bound,omitempty"`
		X       string `json:"x,omitempty"`
		Z       string `json:"z,omitempty"`
		OddX    string `json:"odd_x,omitempty"`
		OddZ    string `json:"odd_z,omitempty"`
		Product string `json:"product,omitempty"`
	}
)

// fields returns the curve's numbers, by their slots.
func (c *storedCurve) fields() []*string {
	return []*string{ecm.X: &c.X, ecm.Z: &c.Z, ecm.OddX: &c.OddX, ecm.OddZ: &c.OddZ, ecm.Product: &c.Product}
}

// stage2Bound returns B2, or 0 if there is no stage 2.
func (c Curves) stage2Bound() int64 {
	if c.B2 <= c.B1 {
		return 0
	}
	return c.B2
}

// Checkpoint returns the run as JSON: its bounds, its numbers, their results so far, and every curve that has begun.
func (r *ECMRun) Checkpoint() ([]byte, error) {
	run := storedRun{B1: r.curves.B1, B2: r.curves.stage2Bound(), Sigma: r.curves.Sigma, Curves: r.curves.Count}
	for _, s := range r.searches {
		run.Numbers = append(run.Numbers, storeSearch(s))
	}
	text, err := json.Marshal(run)
	if err != nil {
		return nil, err
	}
	text, err = json.MarshalIndent(storedFile{checkpointFormat, checkpointVersion, text, digest(text)}, "", " ")
	return append(text, '\n'), err
}

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func storeSearch(s *ecm.Search) storedSearch {
	stored := storedSearch{N: s.N.String(), Tried: s.Tried, Stage: s.Stage, Begun: make([]storedCurve, len(s.Begun))}
	if s.Factor != nil {
		stored.Factor = s.Factor.String()
	}
	for i, c := range s.Begun {
		stored.Begun[i] = storedCurve{Steps: c.Steps, Bound: c.Bound}
		for slot, field := range stored.Begun[i].fields() {
			if number := &c.Numbers[slot]; number.Sign() != 0 {
				*field = "0x" + number.Text(16)
			}
		}
	}
	return stored
}

// Restore sets the run to where a checkpoint was made. That must have the same numbers in the same order, the same bounds,
// and the same Sigma unless this run's is random. This run may have more curves. After an error the run is as it was.
func (r *ECMRun) Restore(checkpoint []byte) error {
	run, err := readCheckpoint(checkpoint)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadCheckpoint, err)
	}
	if difference := r.differenceFrom(run); difference != "" {
		return fmt.Errorf("%w: %s", ErrOtherCheckpoint, difference)
	}
	curves := r.curves
	curves.Sigma = run.Sigma
	if _, err := curves.WithDefaults(); err != nil {
		return err
	}
	searches := make([]*ecm.Search, len(r.searches))
	for i, stored := range run.Numbers {
		searches[i] = newECMSearch(r.searches[i].N, curves)
		if !stored.restore(searches[i]) {
			return fmt.Errorf("%w: the curves of its number %d are impossible", ErrBadCheckpoint, i+1)
		}
	}
	r.curves, r.searches = curves, searches
	return nil
}

func readCheckpoint(checkpoint []byte) (run storedRun, err error) {
	var file storedFile
	if err := json.Unmarshal(checkpoint, &file); err != nil {
		return run, err
	}
	var compact bytes.Buffer
	switch {
	case file.Format != checkpointFormat:
		return run, fmt.Errorf("its format is not %q", checkpointFormat)
	case file.Version != checkpointVersion:
		return run, fmt.Errorf("its version is %d, and this release knows %d", file.Version, checkpointVersion)
	case json.Compact(&compact, file.Run) != nil || digest(compact.Bytes()) != file.SHA256:
		return run, errors.New("it has been changed or damaged, as its digest shows")
	}
	err = json.Unmarshal(file.Run, &run)
	return run, err
}

// differenceFrom says why a stored run is not this one, or returns "".
func (r *ECMRun) differenceFrom(run storedRun) string {
	switch c := r.curves; {
	case run.B1 != c.B1:
		return fmt.Sprintf("its B1 is %d, not %d", run.B1, c.B1)
	case run.B2 != c.stage2Bound():
		return fmt.Sprintf("its B2 is %d, not %d", run.B2, c.stage2Bound())
	case run.Sigma != c.Sigma && !r.randomSigma:
		return fmt.Sprintf("its first sigma is %d, not %d", run.Sigma, c.Sigma)
	case run.Curves > c.Count:
		return fmt.Sprintf("it has %d curves, not %d", run.Curves, c.Count)
	case len(run.Numbers) != len(r.searches):
		return fmt.Sprintf("its count of numbers is %d, not %d", len(run.Numbers), len(r.searches))
	}
	for i, s := range r.searches {
		if run.Numbers[i].N != s.N.String() {
			return fmt.Sprintf("its number %d is a different one", i+1)
		}
	}
	return ""
}

// restore fills in a new search, and reports whether such a one can have been stored.
func (stored storedSearch) restore(s *ecm.Search) (valid bool) {
	if stored.Tried < 0 || stored.Tried > s.Count-len(stored.Begun) {
		return false
	}
	s.Tried = stored.Tried
	if stored.Factor != "" {
		s.Factor, s.Stage = new(big.Int), stored.Stage
		return readBelow(s.Factor, stored.Factor, s.N) && s.Factor.Cmp(one) > 0 && new(big.Int).Rem(s.N, s.Factor).Sign() == 0
	}
	for i, c := range s.Begin(len(stored.Begun)) {
		from := &stored.Begun[i]
		if from.Steps < 0 || from.Bound < 0 {
			return false
		}
		c.Position = ecm.Position{Steps: from.Steps, Bound: from.Bound}
		for slot, field := range from.fields() {
			if *field != "" && !readBelow(&c.Numbers[slot], *field, s.N) {
				return false
			}
		}
	}
	return true
}

// readBelow sets z from a text, and reports whether that is a number from 0 up to n.
func readBelow(z *big.Int, text string, n *big.Int) bool {
	if len(text) > MaxECMBits {
		return false
	}
	_, ok := z.SetString(text, 0)
	return ok && z.Sign() >= 0 && z.Cmp(n) < 0
}
