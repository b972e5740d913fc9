package agent_test

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/nodeslice/nodeslice/test/rig"
)

// proxy stands between one program and the API server. It sees every request, and
// can refuse or stall those of one kind.
type proxy struct {
	kubeconfig string

	mu        sync.Mutex
	requests  []string
	intercept interceptor
}

// interceptor reports whether it has answered a request in the server's place.
type interceptor func(http.ResponseWriter, *http.Request) bool

func (w world) proxy(t *testing.T) *proxy {
	t.Helper()
	target, err := url.Parse(w.Config.Host)
	rig.Check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog, forward.FlushInterval = log.New(io.Discard, "", 0), -1
	forward.Transport, err = rest.TransportFor(w.Config)
	rig.Check(t, err)

	p := &proxy{kubeconfig: t.TempDir() + "/kubeconfig"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		verb := r.Method
		if r.URL.Query().Has("watch") {
			verb = "WATCH"
		} else if r.URL.Query().Has("dryRun") {
			verb = "DRYRUN"
		}
		p.requests = append(p.requests, verb+" "+r.URL.Path)
		intercept := p.intercept
		p.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	rig.Check(t, os.WriteFile(p.kubeconfig, []byte(`{apiVersion: v1, kind: Config, current-context: c,
contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "`+server.URL+`"}}]}`), 0o600))
	return p
}

// setInterceptor replaces the last one. With nil, every request goes through.
func (p *proxy) setInterceptor(intercept interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = intercept
}

// refuse answers the requests that match with an error.
func (p *proxy) refuse(match func(*http.Request) bool) {
	p.setInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		refused := match(r)
		if refused {
			http.Error(w, "refused by the test", http.StatusInternalServerError)
		}
		return refused
	})
}

// stall counts the requests that are held, and those whose client gave up waiting.
type stall struct {
	held, abandoned atomic.Int64
	release         func()
}

// stall holds the requests that match, until release lets them through.
func (p *proxy) stall(t *testing.T, match func(*http.Request) bool) *stall {
	released, release := context.WithCancel(t.Context())
	s := &stall{release: release}
	p.setInterceptor(func(_ http.ResponseWriter, r *http.Request) bool {
		if !match(r) {
			return false
		}
		// A server notices that its client has gone only once the body has been read.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.held.Add(1)
		select {
		case <-released.Done():
			return false
		case <-r.Context().Done():
			s.abandoned.Add(1)
			return true
		}
	})
	return s
}

// writesTo matches the requests that would change a resource, and their dry runs.
func writesTo(resource string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		return r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/"+resource)
	}
}

func isDryRun(r *http.Request) bool { return r.URL.Query().Has("dryRun") }

// seen returns the requests so far, as "VERB /path".
func (p *proxy) seen() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}
