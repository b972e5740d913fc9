package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodeslice/nodeslice/internal/agent/control"
)

// clearCall carries a request from the control socket to the loop.
type clearCall struct {
	request control.Request
	answer  chan control.Answer
}

func (a *Agent) askLoop(ctx context.Context, request control.Request) control.Answer {
	call := clearCall{request, make(chan control.Answer, 1)}
	select {
	case a.clears <- call:
		return <-call.answer
	case <-ctx.Done():
		return control.Answer{Error: "the agent is stopping"}
	}
}

// clear clears every named device, or none if one is unknown.
func (a *Agent) clear(request control.Request, now time.Time) control.Answer {
	last := a.latest.Load()
	if last == nil {
		return control.Answer{Error: "the agent has not probed the machine yet"}
	}
	offered := a.offer(last.Spec.Features)
	var names []string
	for _, given := range request.Devices {
		name := given
		if device, ok := offered[given]; ok {
			name = device.HealthKey()
		}
		if _, known := a.state.StatusOf(name); !known {
			return control.Answer{Error: fmt.Sprintf("node %s has no device %q whose health is followed (nodeslice health lists them)", a.opts.Node, given)}
		}
		names = append(names, name)
	}
	if names == nil {
		names = a.state.Failed(a.opts.Config)
	}
	slices.Sort(names)

	var answer control.Answer
	for _, name := range slices.Compact(names) {
		from, _ := a.state.StatusOf(name)
		a.state.Clear(name, a.look, now, a.opts.Config)
		to, _ := a.state.StatusOf(name)
		if to != from {
			a.announce(normal, "DeviceCleared", "An operator cleared device %s, which was %s", name, from)
		}
		answer.Cleared = append(answer.Cleared, control.Cleared{Device: name, Status: to})
	}
	// Saved before the answer is sent, so that `nodeslice health` agrees with it.
	a.saveState()
	return answer
}
