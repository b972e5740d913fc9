// Package rig runs real Kubernetes and NFD servers on loopback for tests. It never
// skips a test: a missing tool is a failure that says how to get it.
package rig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Patience is how long anything may take. It is long so that a busy machine does
// not fail a test; a passing test does not wait for it.
const Patience = 2 * time.Minute

// Root returns the repository's root directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Tool returns the path of a file that `make tools` builds.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), ".cache", "bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run the tests through make, which builds it", err)
	}
	return path
}

// Nodeslice builds the binary, unless it is up to date, and returns its path.
// NODESLICE_BINARY names another to test instead, such as an earlier release.
func Nodeslice(t testing.TB) string {
	t.Helper()
	if other := os.Getenv("NODESLICE_BINARY"); other != "" {
		return other
	}
	return Program(t, "nodeslice")
}

// Program builds one of the programs in cmd, unless it is up to date, and returns its path.
func Program(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "bin", "test", name)
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/"+name)
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return path
}

// Eventually waits until check returns nil.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(50 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

// Check fails the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FreePort returns a loopback port that nothing listens on. It is below the range
// that the kernel hands to outgoing connections, so none of those can take it first.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := 10000 + rand.IntN(20000)
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			Check(t, listener.Close())
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

// Get returns the status code and the body of an answer, as in "200 ok", or why there is none.
func Get(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

// Process is a server that ends with its test, and then shows its log if that failed.
type Process struct {
	Cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// Spawn starts a program with additions to the environment.
func Spawn(t testing.TB, env []string, program string, args ...string) *Process {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "log")
	Check(t, err)
	defer log.Close()
	p := &Process{Cmd: exec.Command(program, args...), log: log.Name(), done: make(chan struct{})}
	p.Cmd.Env, p.Cmd.Stdout, p.Cmd.Stderr = append(os.Environ(), env...), log, log
	endWithParent(p.Cmd)
	Check(t, p.Cmd.Start())
	go func() {
		_ = p.Cmd.Wait() // the log says why it ended
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Kill()
		if _, report, found := strings.Cut(p.Log(), "WARNING: DATA RACE"); found {
			t.Errorf("%s has a data race:%s", filepath.Base(program), report)
		}
		if lines := strings.SplitAfter(p.Log(), "\n"); t.Failed() {
			t.Logf("end of the log of %s:\n%s", filepath.Base(program), strings.Join(lines[max(0, len(lines)-15):], ""))
		}
	})
	return p
}

// Kill ends the process at once, and waits for that.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have ended already
	<-p.done
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Log returns all that the process has printed.
func (p *Process) Log() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a command to its end.
func Run(t testing.TB, stdin string, program string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
