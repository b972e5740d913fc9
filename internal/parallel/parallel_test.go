package parallel

import (
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
)

func TestResultsKeepTheirOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	// The first input cannot end before the second has, so both must run at once.
	secondDone := make(chan struct{})
	work := func(n int) int {
		switch n {
		case 0:
			<-secondDone
		case 1:
			close(secondDone)
		}
		return n
	}
	var got []int
	want := []int{0, 1, 2, 3, 4}
	err := Each(t.Context(), slices.Values(want), work, func(n int) error {
		got = append(got, n)
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAnErrorEndsAnEndlessSequence(t *testing.T) {
	endless := func(yield func(int) bool) {
		for n := 0; yield(n); n++ {
		}
	}
	var started atomic.Int64
	uses, failure := 0, errors.New("failure")
	err := Each(t.Context(), endless, func(int) int64 { return started.Add(1) }, func(int64) error {
		uses++
		return failure
	})
	if !errors.Is(err, failure) || uses != 1 || started.Load() > int64(5*runtime.GOMAXPROCS(0)+2) {
		t.Errorf("got %v after %d uses and %d inputs", err, uses, started.Load())
	}
}
