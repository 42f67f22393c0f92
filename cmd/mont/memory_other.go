//go:build !unix

package main

func canMap(int) bool { return true }
