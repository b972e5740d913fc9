// Package parallel works on a sequence with every core, and keeps its order.
package parallel

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

// Each calls work for every input, on every core, and use for every result, one at
// a time and in the order of the inputs. Only a few results wait for their turn, so
// memory does not grow with the sequence. It stops at the first error of use.
func Each[In, Out any](ctx context.Context, inputs iter.Seq[In], work func(In) Out, use func(Out) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cores := runtime.GOMAXPROCS(0)
	// The queue is longer than the cores are many, so that one slow input idles none.
	queue, busy := make(chan chan Out, 4*cores), make(chan struct{}, cores)
	var using sync.WaitGroup
	var err error
	using.Go(func() {
		for pending := range queue {
			if result := <-pending; err == nil {
				err = use(result)
			}
			if err != nil {
				stop()
			}
		}
	})
	for input := range inputs {
		if ctx.Err() != nil {
			break
		}
		pending := make(chan Out, 1)
		queue <- pending
		busy <- struct{}{}
		go func() {
			pending <- work(input)
			<-busy
		}()
	}
	close(queue)
	using.Wait()
	if err != nil {
		return err
	}
	return ctx.Err()
}
