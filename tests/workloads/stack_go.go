// SPDX-License-Identifier: GPL-2.0-or-later

// Works in a goroutine, under functions that the test knows.
package main

var sink int

//go:noinline
func leaf(i int) {
	for j := 0; j < 1000; j++ {
		sink += i ^ j
	}
}

//go:noinline
func work(done chan bool) {
	for i := 0; i < 5000; i++ {
		leaf(i)
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go work(done)
	<-done
}
