// Survives one fault. With an argument, it then dies of another, or fails without one.
package main

import "os"

var nowhere *int

//go:noinline
func store(value int) { *nowhere = value }

//go:noinline
func survive() {
	defer func() { recover() }()
	store(1)
}

//go:noinline
func fail() { store(2) }

func main() {
	survive()
	os.Stdout.WriteString("survived\n")
	if len(os.Args) > 1 && os.Args[1] == "fault" {
		fail()
	}
	if len(os.Args) > 1 {
		os.Exit(2)
	}
}
