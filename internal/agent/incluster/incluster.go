// Package incluster gives an agent the inputs and outputs that need an API server.
package incluster

import (
	"time"

	"k8s.io/client-go/rest"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent"
	"github.com/nodeslice/nodeslice/internal/agent/input/claims"
	"github.com/nodeslice/nodeslice/internal/agent/input/imports"
	"github.com/nodeslice/nodeslice/internal/agent/input/nodewatch"
	"github.com/nodeslice/nodeslice/internal/agent/output/events"
	"github.com/nodeslice/nodeslice/internal/agent/output/kubelet"
	"github.com/nodeslice/nodeslice/internal/agent/output/nodefeature"
	"github.com/nodeslice/nodeslice/internal/agent/output/objects"
	"github.com/nodeslice/nodeslice/internal/agent/output/resourceslice"
	"github.com/nodeslice/nodeslice/internal/agent/output/taints"
	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/cluster/publish"
	"github.com/nodeslice/nodeslice/internal/cluster/taintrule"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/translate"
)

// Options say what an agent publishes in a cluster.
type Options struct {
	API *rest.Config
	// Only is publish.NodeFeature or publish.ResourceSlice, or empty for both.
	Only                    string
	Namespace, FieldManager string
	Translator              *translate.Translator
	// Kubelet.Dir may be empty, and then there is no kubelet plugin.
	Kubelet kubelet.Options
}

// Connect adds the inputs and outputs to an agent. It sends no request.
func Connect(a *agent.Agent, opts Options) error {
	core := a.Services()
	client, err := newClient(opts.API, core.Metrics)
	if err != nil {
		return err
	}
	withFeature, withSlices := opts.Only != publish.ResourceSlice, opts.Only != publish.NodeFeature
	importing, tainting := len(core.Config.Agent.ImportDrivers) > 0 && withFeature, core.Config.Agent.TaintOtherDrivers
	watches := nodewatch.New(core, client, nodewatch.Options{
		Namespace: opts.Namespace, Driver: opts.Translator.Driver(), Feature: withFeature, Slices: withSlices,
		OtherPools: importing || tainting,
	})
	a.SetOffer(OfferOf(opts.Translator))
	a.AddInput(watches)
	a.AddOptionalOutput("events", events.New(core, client, watches))

	target := objects.Target{Client: client, Translator: opts.Translator, Namespace: opts.Namespace, FieldManager: opts.FieldManager}
	if withFeature {
		a.AddOutput(publish.NodeFeature, nodefeature.New(core, watches, target))
	}
	if importing {
		a.AddInput(imports.New(core, watches))
	}
	if tainting {
		rules := taints.New(core, watches, target)
		a.AddInput(rules)
		a.AddOptionalOutput(taintrule.Kind, rules)
	}
	if !withSlices {
		return nil
	}
	sliceOptions := resourceslice.Options{Required: !withFeature}
	if opts.Kubelet.Dir != "" {
		plugin := kubelet.New(core, client.Config, watches, opts.Translator, opts.Kubelet)
		a.AddOutput("kubelet plugin", plugin)
		sliceOptions.PluginServing = plugin.Serving
	}
	a.AddOutput(publish.ResourceSlice, resourceslice.New(core, watches, target, sliceOptions))

	finder := claims.New(core, client, watches, opts.Translator)
	a.AddInput(finder)
	a.AddOptionalOutput("claims", finder)
	return nil
}

func newClient(api *rest.Config, metrics *agent.Metrics) (*kube.Client, error) {
	api = rest.CopyConfig(api)
	api.Wrap(metrics.CountRequests)
	client, err := kube.ForConfig(api)
	if err != nil {
		return nil, err
	}
	// Giving up on a busy server and asking again would only add to its queue.
	client.DiscoveryTimeout = time.Minute
	client.WriteTimeout = 30 * time.Second
	return client, nil
}

// OfferOf returns the devices that a translator offers, in the form that the core needs.
func OfferOf(translator *translate.Translator) agent.Offer {
	return func(features nfd.Features) map[string]schema.Device {
		devices := map[string]schema.Device{}
		for _, d := range translator.Devices(features) {
			devices[d.Name] = d.Hardware()
		}
		return devices
	}
}
