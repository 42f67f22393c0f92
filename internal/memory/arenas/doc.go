// Package arenas lets a command that imports it run under a cap on address space.
package arenas
