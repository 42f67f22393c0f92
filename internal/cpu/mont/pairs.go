package mont

// A PairMachine has the steps of which products modulo N² are made.
// It has R ≥ 8·2^W, and can load 2^W.
type PairMachine interface {
	Machine
	// Cross sets z to (a·b + c·d + q)/R, and CrossSqr to (2·x·y + q)/R, almost reduced.
	// q·N is what the product just before added to make its division by R exact.
	Cross(z, a, b, c, d Reg)
	CrossSqr(z, x, y Reg)
	Copy(z, x Reg)
}

// The registers that pairs need beside their halves, counted from the end of those.
const (
	lowProduct Reg = iota
	zero
	halfRadix // 2^W
	pairScratch
)

// PairRegisters returns how many registers a [PairWorker] needs for a width of window.
func PairRegisters(window int) int { return 2*Registers(window) + int(pairScratch) }

// pairs multiplies modulo N² on a machine for N, in 3.5 or 5 products of N's length
// where a machine for N² takes 6 or 8. A number is a pair x0 - x1·N. Montgomery's
// step finds x0·y0 = R·r - q·N, so
//
//	x·y/R = r - N·(x0·y1 + x1·y0 + q)/R  (mod N²)
//
// and the last division is needed only modulo N. If all four halves are below 2·2^W,
// the product's are below 2^W + 1 + N, and so below 2·2^W too.
type pairs struct {
	machine PairMachine
	// Register r of x0 has its x1 in register count + r.
	count Reg
}

func (p *pairs) second(r Reg) Reg  { return p.count + r }
func (p *pairs) scratch(r Reg) Reg { return 2*p.count + r }

func (p *pairs) Lanes() int { return p.machine.Lanes() }

func (p *pairs) Mul(z, x, y Reg) {
	p.machine.Mul(p.scratch(lowProduct), x, y)
	p.machine.Cross(p.second(z), x, p.second(y), p.second(x), y)
	p.machine.Copy(z, p.scratch(lowProduct))
}

func (p *pairs) Sqr(z, x Reg) {
	p.machine.Sqr(p.scratch(lowProduct), x)
	p.machine.CrossSqr(p.second(z), x, p.second(x))
	p.machine.Copy(z, p.scratch(lowProduct))
}

func (p *pairs) Pick(z, table Reg, digits *Digits) {
	p.machine.Pick(z, table, digits)
	p.machine.Pick(p.second(z), p.second(table), digits)
}

func (p *pairs) Scan(z, table Reg, entries int, digits *Digits) {
	p.machine.Scan(z, table, entries, digits)
	p.machine.Scan(p.second(z), p.second(table), entries, digits)
}

// enter turns the lower and upper W bits of a number x, in z's two registers, into the
// pair x/R. It is a product in which x stands for x0·y0, and x1 and y1 are zero.
func (p *pairs) enter(z Reg) {
	nothing := p.scratch(zero)
	p.machine.Sqr(p.scratch(lowProduct), nothing) // so that q is zero
	p.machine.Cross(z, z, one, p.second(z), p.scratch(halfRadix))
	p.machine.CrossSqr(p.second(z), nothing, nothing)
}
