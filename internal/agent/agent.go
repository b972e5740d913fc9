// Package agent is the node agent: one loop that keeps what is published of a
// node equal to its hardware, and does nothing while neither changes.
package agent

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent/plugin"
	"github.com/nodeslice/nodeslice/internal/agent/state"
	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/cluster/publish"
	"github.com/nodeslice/nodeslice/internal/cluster/watch"
	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/translate"
	"github.com/nodeslice/nodeslice/source"
)

// A standby agent tries the lock this often.
const lockPoll = 200 * time.Millisecond

// Options configure an Agent.
type Options struct {
	Node     string
	Root     *source.Root
	Sources  []source.Source
	Interval time.Duration
	Config   config.Config
	Log      *slog.Logger
	// StateDir may be empty, and then a restart forgets everything.
	StateDir string

	// API is nil for an agent that only writes a feature file.
	API *rest.Config
	// Only is publish.NodeFeature or publish.ResourceSlice, or empty for both.
	Only                    string
	Namespace, FieldManager string
	Translator              *translate.Translator

	// KubeletDir may be empty, and then there is no kubelet plugin.
	KubeletDir, CDIDir string
	// PodUID lets the plugin run beside that of the agent which this one replaces.
	PodUID types.UID

	// FeaturesDir may be empty, and then there is no feature file.
	FeaturesDir    string
	FeaturesExpiry time.Duration
}

// Agent is the node agent. All but the first block of fields belong to the loop.
type Agent struct {
	opts           Options
	log            *slog.Logger
	translator     *translate.Translator
	status         *status
	metrics        *metrics
	prober         *prober
	plugin         *plugin.Plugin
	clusterChanged chan struct{}
	pluginBroke    chan error
	clears         chan clearRequest

	// leading is set while this agent holds the store's lock, and so may write.
	// It heeds no probe from before it began to.
	leading      bool
	leadingSince time.Time
	store        *state.Store
	state        *state.State
	control      net.Listener

	// fresh is what the last probe found, and probed adds the failing sources'
	// last good features. Their maps are nil until there has been a probe.
	fresh, probed nfd.Features
	probedAt      time.Time
	notes         []string
	devices       []translate.Device  // all that can be offered, also if yielded
	holders       map[string]kube.Ref // of overdue devices; nil until first looked for
	events        []corev1.Event

	cluster         *cluster // nil without an API
	view            view
	feature, slices output
	pace            *rate.Limiter
	server          *plugin.Server
}

// New returns an agent that is ready to Run.
func New(opts Options) *Agent {
	a := &Agent{
		opts:           opts,
		log:            opts.Log,
		translator:     opts.Translator,
		status:         &status{log: opts.Log, problems: map[string]problem{}},
		prober:         newProber(opts.Root, opts.Sources, opts.Interval, opts.Config.Agent.ProbeTimeout.Duration),
		clusterChanged: make(chan struct{}, 1),
		pluginBroke:    make(chan error, 1),
		clears:         make(chan clearRequest),
		feature:        output{kind: publish.NodeFeature},
		slices:         output{kind: publish.ResourceSlice},
		pace:           rate.NewLimiter(4, 20),
	}
	a.metrics = newMetrics(a)
	a.plugin = plugin.New(plugin.Options{
		Driver: a.translator.Driver(), Node: opts.Node, Claims: opts.Config.Claims, CDIDir: opts.CDIDir, Answered: a.metrics.countPrepare,
	})
	return a
}

// HardwareChanged asks for a probe, once a burst of such calls is over.
func (a *Agent) HardwareChanged() {
	a.metrics.uevents.Inc()
	signal(a.prober.changed)
}

// Run works until ctx ends, and leaves all that it published in place. It fails
// only at the start, and never because of the API server.
func (a *Agent) Run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(logr.NewContextWithSlogLogger(ctx, a.log))
	defer cancel()
	if a.store, err = state.Open(a.opts.StateDir); err != nil {
		return fmt.Errorf("%w (give --state-dir a directory that can be written, or \"\" to keep no state)", err)
	}
	defer a.stop()
	if a.opts.API != nil {
		cfg := rest.CopyConfig(a.opts.API)
		cfg.Wrap(a.metrics.countRequests)
		client, err := kube.ForConfig(cfg)
		if err != nil {
			return err
		}
		// Giving up on a busy server and asking again would only add to its queue.
		client.DiscoveryTimeout = time.Minute
		a.cluster = watchCluster(ctx, client, a.opts, a.translator.Driver(), func() { signal(a.clusterChanged) })
	}
	if err := a.tryToLead(ctx); err != nil {
		return err
	} else if !a.leading {
		a.log.Info("Another agent uses the state directory; standing by until it ends", "dir", a.opts.StateDir)
	}
	go a.prober.run(ctx, func(d time.Duration) { a.metrics.probeSeconds.Observe(d.Seconds()) })
	a.loop(ctx)
	return nil
}

// stop frees the lock last: the next agent then takes the sockets' names.
func (a *Agent) stop() {
	a.stopPlugin()
	if a.control != nil {
		a.control.Close()
	}
	a.store.Close()
}

func (a *Agent) loop(ctx context.Context) {
	var retry, deadline <-chan time.Time
	backoff, lock := watch.Backoff(), time.NewTicker(lockPoll)
	defer lock.Stop()
	for {
		if a.leading {
			lock.Stop()
		}
		var observed *observation
		select {
		case <-ctx.Done():
			return
		case <-lock.C:
			if a.status.require("lock", a.tryToLead(ctx)); a.leading {
				a.log.Info("The other agent has ended; taking over")
				signal(a.prober.due)
			}
			continue
		case <-deadline:
			signal(a.prober.due)
			continue
		case o := <-a.prober.observed:
			if !o.began.Before(a.leadingSince) {
				observed = &o
			}
		case request := <-a.clears:
			request.answer <- a.clear(request.Devices, time.Now())
		case <-a.clusterChanged:
		case <-retry:
		}

		a.status.begin()
		outcome := a.reconcile(ctx, observed, time.Now())
		if ctx.Err() != nil {
			return
		}
		a.status.end(outcome != waiting)

		if retry = nil; outcome == failed {
			retry = time.After(backoff.Step())
		} else {
			backoff = watch.Backoff()
		}
		deadline = a.nextDeadline()
	}
}

// tryToLead takes the lock if it is free, and with it the stored state.
func (a *Agent) tryToLead(ctx context.Context) (err error) {
	if a.leading, err = a.store.TryLock(); !a.leading {
		return err
	}
	a.leadingSince, a.probed = time.Now(), nfd.Features{}
	a.feature.publisher, a.slices.publisher = nil, nil
	if a.state, err = a.store.Load(); err != nil {
		a.log.Error("Starting without the stored state", "err", err)
	}
	a.state.Yields.Restart()
	if a.opts.StateDir != "" {
		a.control, err = a.listenForControl(ctx)
		a.status.prefer("health clear", err)
	}
	a.metrics.leading.Set(1)
	return nil
}
