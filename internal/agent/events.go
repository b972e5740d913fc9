package agent

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodeslice/nodeslice/internal/agent/health"
	"github.com/nodeslice/nodeslice/internal/schema"
)

const (
	normal  = corev1.EventTypeNormal
	warning = corev1.EventTypeWarning

	// maxEvents is how many Events wait for the API server before the oldest go.
	maxEvents = 64
)

// announce logs a change in a device's life, and queues it as an Event on the
// Node. A standby agent sees the same changes, and leaves them to the other.
func (a *Agent) announce(kind, reason, format string, args ...any) {
	if !a.leading {
		return
	}
	message, now := fmt.Sprintf(format, args...), metav1.Now()
	if kind == warning {
		a.log.Warn(message, "reason", reason)
	} else {
		a.log.Info(message, "reason", reason)
	}
	if a.cluster == nil {
		return
	}
	a.events = append(a.events, corev1.Event{Type: kind, Reason: reason, Message: message, FirstTimestamp: now, LastTimestamp: now, Count: 1})
	a.events = a.events[max(0, len(a.events)-maxEvents):]
}

func (a *Agent) announceHealth(c health.Change) {
	switch c.To.Health {
	case schema.HealthFailed:
		a.announce(warning, "DeviceFailed", "Device %s has failed: %s", c.Device, c.To.Reason)
	case schema.HealthDegraded:
		a.announce(warning, "DeviceDegraded", "Device %s is degraded: %s", c.Device, c.To.Reason)
	default:
		a.announce(normal, "DeviceRecovered", "Device %s has recovered from %s", c.Device, c.From.Reason)
	}
}

// sendEvents empties the queue, or keeps the rest for the next reconcile. It has
// little time, as it holds up the loop.
func (a *Agent) sendEvents(ctx context.Context, nodeUID types.UID) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for ; len(a.events) > 0; a.events = a.events[1:] {
		event := a.events[0]
		event.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Event"}
		event.GenerateName = "nodeslice-"
		event.InvolvedObject = corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: a.opts.Node, UID: nodeUID}
		event.Source = corev1.EventSource{Component: "nodeslice", Host: a.opts.Node}
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&event)
		if err != nil {
			return err
		}
		// The Events of an object without a namespace belong in "default".
		events := a.cluster.client.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("events")).Namespace(metav1.NamespaceDefault)
		if _, err := events.Create(ctx, &unstructured.Unstructured{Object: object}, metav1.CreateOptions{}); err != nil {
			if apierrors.IsForbidden(err) {
				a.events = nil // they are in the log, and asking again would be polling
			}
			return err
		}
	}
	return nil
}
