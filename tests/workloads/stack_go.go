// SPDX-License-Identifier: GPL-2.0-or-later

// Works in a goroutine for the CPU time that it is given, under functions that the test knows.
package main

import (
	"os"
	"syscall"
	"time"
)

var sink int

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func leaf(i int) {
	for j := 0; j < 100000; j++ {
		sink += i ^ j
	}
}

//go:noinline
func work(length time.Duration, done chan bool) {
	for i, end := 0, cpuTime()+length; cpuTime() < end; i++ {
		leaf(i)
	}
	done <- true
}

func main() {
	length, _ := time.ParseDuration(os.Args[1])
	done := make(chan bool)
	go work(length, done)
	<-done
}
