package parallel

import "sync/atomic"

// Users counts those who use something, so that each can tell whether it had the thing to itself.
// Its zero value has none.
type Users struct{ entered, left atomic.Int64 }

// None reports whether there is no user now.
func (u *Users) None() bool { return u.left.Load() == u.entered.Load() }

// Enter adds a user, who must call `leave` once. That reports whether there was no other user meanwhile.
func (u *Users) Enter() (leave func() (alone bool)) {
	number := u.entered.Add(1)
	first := u.left.Load() == number-1
	return func() bool {
		defer u.left.Add(1)
		return first && u.entered.Load() == number
	}
}
