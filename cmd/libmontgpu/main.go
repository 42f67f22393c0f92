// Libmontgpu is the engine, primality and Paillier as a shared library for C, and through C for Python.
// Its interface is montgpu.h, and it holds no arithmetic.
//
//	go build -buildmode=c-shared -o libmontgpu.so ./cmd/libmontgpu
package main

// A shared library must have a main, which never runs.
func main() {}
