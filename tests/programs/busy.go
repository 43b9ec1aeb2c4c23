// Goroutines on small stacks, with collection, preemption, C calls, signals, caught faults and a
// child process. The argument is how often.
package main

// static int twice(int n) { return 2 * n; }
import "C"

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
)

//go:noinline
func churn(seed int) int {
	table := map[int][]int{}
	for i := 0; i < 1000000; i++ {
		seed = (seed*31 + 7) % 100003
		table[seed%1000] = append(table[seed%1000][:0:0], i)
	}
	return int(C.twice(C.int(seed)))
}

func fault(nowhere *int) (caught interface{}) {
	defer func() { caught = recover() }()
	return *nowhere
}

func round(signals chan os.Signal) {
	results := make(chan int)
	for i := 0; i < 8; i++ {
		go func(seed int) { results <- churn(seed) }(i)
	}
	sum := 0
	for i := 0; i < 8; i++ {
		sum += <-results
	}
	output, err := exec.Command("echo", "child").Output()
	fmt.Println(sum, string(output), err)

	// A goroutine that ends while it is locked to its thread ends the thread too.
	go func() {
		runtime.LockOSThread()
		syscall.Kill(os.Getpid(), syscall.SIGUSR1)
	}()
	fmt.Println(<-signals, fault(nil))
}

func main() {
	rounds := 1
	if len(os.Args) > 1 {
		rounds, _ = strconv.Atoi(os.Args[1])
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	for ; rounds > 0; rounds-- {
		round(signals)
	}
}
