package aesgpu

import "cmp"

// Alloc returns n bytes of device memory, which the caller frees before Close.
func (g *GPU) Alloc(n int) (Memory, error) { return g.driver.alloc(n) }

// Free releases what Alloc returned.
func (g *GPU) Free(m Memory) error { return g.driver.free(m) }

// Upload copies pinned memory to the start of dst.
func (g *GPU) Upload(dst Memory, pinned []byte) error {
	return cmp.Or(g.driver.upload(0, dst, pinned), g.driver.wait(0))
}

// Download fills pinned memory from the start of src.
func (g *GPU) Download(pinned []byte, src Memory) error {
	return cmp.Or(g.driver.download(0, pinned, src), g.driver.wait(0))
}

// RunResident does a job that does not hash on n bytes that are already on the
// device, in place of its Dst and Src. It sends the key, waits and wipes the key.
func (g *GPU) RunResident(j *Job, dst, src Memory, n int) error {
	if err := g.selfTest(j); err != nil {
		return err
	}
	return g.withKey(j, 1, func() error { return g.crypt(0, j, dst, src, n/BlockSize, j.IV) })
}

// Zero clears the first n bytes of m.
func (g *GPU) Zero(m Memory, n int) error { return cmp.Or(g.driver.zero(0, m, n), g.driver.wait(0)) }

// Exchange does an Upload and a Download at once, with no kernel. It measures the
// bus, whose speed bounds that of any job on host memory.
func (g *GPU) Exchange(to Memory, up, down []byte, from Memory) error {
	return cmp.Or(g.driver.download(1, down, from), g.Upload(to, up), g.driver.wait(1))
}
