// Package control is the socket through which `nodeslice health clear` reaches the
// leading agent. Each connection carries one Request and one Answer, as JSON.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/nodeslice/nodeslice/internal/agent/health"
)

const (
	socketName  = "control.sock"
	timeout     = time.Minute
	acceptRetry = 100 * time.Millisecond
)

// Request asks the agent to clear failures.
type Request struct {
	// Devices are PCI addresses or device names. None means all that have failed.
	Devices []string `json:"devices"`
}

// Answer is the agent's reply to a Request.
type Answer struct {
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
	conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(stateDir, socketName))
	if err != nil {
		return nil, fmt.Errorf("no agent answers for the state directory %s: %w", stateDir, err)
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

	var answer Answer
	if err := errors.Join(json.NewEncoder(conn).Encode(Request{Devices: devices}), json.NewDecoder(conn).Decode(&answer)); err != nil {
		return nil, fmt.Errorf("the agent did not answer: %w", err)
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return answer.Cleared, nil
}

// Server is the agent's end of the socket.
type Server struct {
	path     string
	listener *net.UnixListener
}

// Listen answers requests until the server is closed. It calls handle concurrently.
func Listen(stateDir string, handle func(Request) Answer) (*Server, error) {
	path := filepath.Join(stateDir, socketName)
	_ = os.Remove(path) // a killed agent leaves its socket
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	go accept(listener, handle)
	return &Server{path, listener}, nil
}

func accept(listener net.Listener, handle func(Request) Answer) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			// The process may be out of file descriptors for a moment.
			time.Sleep(acceptRetry)
		default:
			go answer(conn, handle)
		}
	}
}

func answer(conn net.Conn, handle func(Request) Answer) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	var request Request
	if json.NewDecoder(conn).Decode(&request) == nil {
		// If the client has gone, there is nobody to tell.
		_ = json.NewEncoder(conn).Encode(handle(request))
	}
}

// Reachable reports whether the socket's file still exists.
func (s *Server) Reachable() bool {
	_, err := os.Lstat(s.path)
	return err == nil
}

// Close stops listening, and removes the socket's file.
func (s *Server) Close() { s.listener.Close() }

// Abandon stops listening and leaves the file, which may be another agent's by now.
func (s *Server) Abandon() {
	s.listener.SetUnlinkOnClose(false)
	s.Close()
}
