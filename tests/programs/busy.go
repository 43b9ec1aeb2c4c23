// Goroutines on small stacks, with collection, preemption, C calls and a child process.
package main

// static int twice(int n) { return 2 * n; }
import "C"

import (
	"fmt"
	"os/exec"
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

func main() {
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
}
