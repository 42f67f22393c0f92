package cpu

import "time"

// RhoTime predicts how long a core takes over an iteration of Pollard's rho, modulo a number of so many bits.
func RhoTime(bits int) time.Duration {
	if bits <= 64 {
		return rhoOnOneWord
	}
	return rhoOnTwoWords
}
