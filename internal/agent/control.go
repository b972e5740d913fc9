package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nodeslice/nodeslice/internal/agent/health"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// The agent that holds the lock listens here, in the state directory. Each
// connection carries one clearRequest and one clearAnswer, as JSON.
const controlSocket = "control.sock"

const controlTimeout = time.Minute

type clearRequest struct {
	// Devices are PCI addresses or device names. None means all that have failed.
	Devices []string `json:"devices"`

	answer chan clearAnswer
}

type clearAnswer struct {
	Cleared []Cleared `json:"cleared"`
	Error   string    `json:"error,omitempty"`
}

// Cleared is what became of one device.
type Cleared struct {
	Device string `json:"device"`
	// Status is empty if the device had vanished, and is now forgotten.
	Status health.Status `json:"status"`
}

// Clear asks the agent that uses a state directory to clear the failures of some
// devices, or of all if none is named.
func Clear(ctx context.Context, stateDir string, devices []string) ([]Cleared, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(stateDir, controlSocket))
	if err != nil {
		return nil, fmt.Errorf("no agent answers for the state directory %s: %w", stateDir, err)
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

	var answer clearAnswer
	if err := errors.Join(json.NewEncoder(conn).Encode(clearRequest{Devices: devices}), json.NewDecoder(conn).Decode(&answer)); err != nil {
		return nil, fmt.Errorf("the agent did not answer: %w", err)
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return answer.Cleared, nil
}

// listenForControl passes requests to the loop until the listener is closed.
func (a *Agent) listenForControl(ctx context.Context) (net.Listener, error) {
	path := filepath.Join(a.opts.StateDir, controlSocket)
	_ = os.Remove(path) // a killed agent leaves its socket
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go a.answer(ctx, conn)
		}
	}()
	return listener, nil
}

func (a *Agent) answer(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(controlTimeout))
	request := clearRequest{answer: make(chan clearAnswer, 1)}
	if json.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	select {
	case a.clears <- request:
		// If the client has gone, there is nobody to tell.
		_ = json.NewEncoder(conn).Encode(<-request.answer)
	case <-ctx.Done():
	}
}

// clear clears every named device, or none if one is unknown.
func (a *Agent) clear(names []string, now time.Time) clearAnswer {
	records := a.state.Devices
	keys := map[string]bool{}
	for _, name := range names {
		key := name
		for _, d := range a.devices {
			if d.Name == name {
				key = d.Hardware().HealthKey()
			}
		}
		if records[key] == nil {
			return clearAnswer{Error: fmt.Sprintf("node %s has no device %q whose health is followed (nodeslice health lists them)", a.opts.Node, name)}
		}
		keys[key] = true
	}
	for key, r := range records {
		if len(names) == 0 && r.Status.Health == schema.HealthFailed {
			keys[key] = true
		}
	}

	var answer clearAnswer
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		from, result := records[key].Status, Cleared{Device: key}
		if records.Clear(key, now, a.opts.Config.Agent.Health); records[key] != nil {
			result.Status = records[key].Status
		}
		if result.Status != from {
			a.announce(normal, "DeviceCleared", "An operator cleared device %s, which was %s", key, from)
		}
		answer.Cleared = append(answer.Cleared, result)
	}
	// Before the answer, so that `nodeslice health` agrees with it.
	a.status.prefer("state", a.store.Save(a.state))
	return answer
}
