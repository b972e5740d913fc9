package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodeslice/nodeslice/internal/agent/control"
	"github.com/nodeslice/nodeslice/internal/schema"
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
	var offered map[string]schema.Device
	if last := a.latest.Load(); last != nil {
		offered = a.offer(last.Spec.Features)
	}
	records := a.state.Devices
	keys := map[string]bool{}
	for _, name := range request.Devices {
		key := name
		if device, ok := offered[name]; ok {
			key = device.HealthKey()
		}
		if records[key] == nil {
			return control.Answer{Error: fmt.Sprintf("node %s has no device %q whose health is followed (nodeslice health lists them)", a.opts.Node, name)}
		}
		keys[key] = true
	}
	for key, r := range records {
		if len(request.Devices) == 0 && r.Status.Health == schema.HealthFailed {
			keys[key] = true
		}
	}

	var answer control.Answer
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		from, result := records[key].Status, control.Cleared{Device: key}
		records.Clear(key, now, a.opts.Config.Agent.Health)
		if records[key] != nil {
			result.Status = records[key].Status
		}
		if result.Status != from {
			a.announce(normal, "DeviceCleared", "An operator cleared device %s, which was %s", key, from)
		}
		answer.Cleared = append(answer.Cleared, result)
	}
	// Saved before the answer is sent, so that `nodeslice health` agrees with it.
	a.saveState()
	return answer
}
