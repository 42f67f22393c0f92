package rns

import (
	"math/big"
	"slices"
	"sync"
)

// cacheSize bounds a cache to 23 MB at 4096 bits, and to 93 MB at 8192.
const cacheSize = 32

// Cache keeps the systems that were last used. Its zero value is empty, and it
// is safe for concurrent use. A folded system gives its modulus away, so a secret
// modulus belongs in a [Prepared].
type Cache struct {
	mu      sync.Mutex
	entries []entry // the most recently used is last
}

type key struct {
	size    Size
	folded  bool
	modulus string
}

type entry struct {
	key
	system func() *System
}

func foldedKey(size Size, n *big.Int) key { return key{size, true, string(n.Bytes())} }

// Folded returns what the function of that name would.
func (c *Cache) Folded(size Size, n *big.Int) *System {
	n = new(big.Int).Set(n)
	return c.get(foldedKey(size, n), func() *System { return Folded(size, n) })()
}

// HasFolded reports whether Folded would find its system there.
func (c *Cache) HasFolded(size Size, n *big.Int) bool {
	wanted := foldedKey(size, n)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.entries, func(e entry) bool { return e.key == wanted })
}

// General returns a general system that serves n. Nearly all moduli share that of 1.
func (c *Cache) General(size Size, n *big.Int) *System {
	own := big.NewInt(1)
	if slices.ContainsFunc(candidatesA()[:size.K], func(p prime) bool { return p.of(n.Bits()) == 0 }) {
		own.Set(n)
	}
	return c.get(key{size, false, string(own.Bytes())}, func() *System { return General(size, own) })()
}

func (c *Cache) get(wanted key, build func() *System) func() *System {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := entry{wanted, sync.OnceValue(build)}
	if at := slices.IndexFunc(c.entries, func(e entry) bool { return e.key == wanted }); at >= 0 {
		found = c.entries[at]
		c.entries = slices.Delete(c.entries, at, at+1)
	} else if len(c.entries) == cacheSize {
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries = append(c.entries, found)
	return found.system
}
