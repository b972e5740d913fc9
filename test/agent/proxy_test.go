package agent_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/nodeslice/nodeslice/test/rig"
)

// proxy stands between one program and the API server, and sees every request.
type proxy struct {
	kubeconfig string

	mu       sync.Mutex
	requests []string
	admit    func(*http.Request) bool
}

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
		admitted := p.admit == nil || p.admit(r)
		p.mu.Unlock()
		if admitted {
			forward.ServeHTTP(w, r)
		} else {
			http.Error(w, "refused by the test", http.StatusInternalServerError)
		}
	}))
	t.Cleanup(server.Close)
	rig.Check(t, os.WriteFile(p.kubeconfig, []byte(`{apiVersion: v1, kind: Config, current-context: c,
contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "`+server.URL+`"}}]}`), 0o600))
	return p
}

// filter refuses the requests that admit does not, or with nil, none.
func (p *proxy) filter(admit func(*http.Request) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.admit = admit
}

// seen returns the requests so far, as "VERB /path".
func (p *proxy) seen() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}
