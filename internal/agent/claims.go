package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// claim is the part of a ResourceClaim that is the same in every version.
type claim struct {
	Metadata struct{ Namespace, Name string }
	Status   struct {
		Allocation struct {
			Devices struct{ Results []allocated }
		}
	}
}

type allocated struct{ Driver, Pool, Device string }

// dropVanished forgets the vanished devices whose time is up and that no claim
// holds. While that cannot be found out, they stay.
func (a *Agent) dropVanished(ctx context.Context, now time.Time) (dropped bool, err error) {
	overdue := a.state.Devices.Overdue(now, a.opts.Config.Agent.Health)
	holders, err := a.findHolders(ctx, overdue)
	if err != nil {
		return false, err
	}
	for _, key := range overdue {
		if _, held := holders[key]; !held {
			delete(a.state.Devices, key)
			a.announce(normal, "DeviceRemoved", "Device %s has not come back, and is no longer published", key)
			dropped = true
		}
	}
	a.holders = map[string]kube.Ref{}
	maps.Copy(a.holders, holders)
	return dropped, nil
}

// findHolders returns a claim for each of the devices that is allocated. Claims
// cannot be selected by node, so it lists them only when a known holder lets go.
func (a *Agent) findHolders(ctx context.Context, keys []string) (map[string]kube.Ref, error) {
	wanted := map[allocated]string{}
	for _, d := range a.devices {
		if key := d.Hardware().HealthKey(); slices.Contains(keys, key) {
			wanted[allocated{a.translator.Driver(), a.opts.Node, d.Name}] = key
		}
	}
	switch err := a.view.slicesErr; {
	case len(wanted) == 0 || errors.Is(err, errNoDRA):
		return nil, nil
	case err != nil || a.view.slices == nil:
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	resource := sliceapi.Resource(*a.cluster.sliceVersion.Load())
	resource.Resource = "resourceclaims"

	holders := map[string]kube.Ref{}
	note := func(c claim) error {
		for _, result := range c.Status.Allocation.Devices.Results {
			if key, ok := wanted[result]; ok {
				holders[key] = kube.Ref{Resource: resource, Namespace: c.Metadata.Namespace, Name: c.Metadata.Name}
			}
		}
		return nil
	}
	for _, ref := range a.holders {
		var c claim
		if err := a.cluster.client.Get(ctx, ref, &c); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		_ = note(c)
	}
	for _, key := range wanted {
		if _, held := holders[key]; !held {
			return holders, kube.List(ctx, a.cluster.client, resource, "", metav1.ListOptions{}, note)
		}
	}
	return holders, nil
}
