// Package events is the output that sends the agent's events as Events on the Node.
package events

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodeslice/nodeslice/internal/agent"
	"github.com/nodeslice/nodeslice/internal/agent/input/nodewatch"
	"github.com/nodeslice/nodeslice/internal/cluster/kube"
)

// Output sends each event once.
type Output struct {
	node    string
	client  *kube.Client
	watches *nodewatch.Watches
	// done is the number of the last event that was sent or given up.
	done int
	// refusal is why that event was given up, or nil.
	refusal error
}

// New returns the output.
func New(core agent.Services, client *kube.Client, watches *nodewatch.Watches) *Output {
	return &Output{node: core.Node, client: client, watches: watches}
}

// Sync implements agent.Output.
func (o *Output) Sync(ctx context.Context, snapshot *agent.Snapshot) error {
	for _, event := range snapshot.Events {
		if event.Number <= o.done || !snapshot.Leading {
			continue
		}
		node, err := o.watches.Node()
		if err != nil {
			return err
		}
		switch err := o.send(ctx, event, node.UID); {
		case err == nil:
			o.done, o.refusal = event.Number, nil
		case apierrors.IsForbidden(err) || apierrors.IsInvalid(err):
			// The rest would be refused too, now and later. They are all in the log.
			o.done, o.refusal = snapshot.Events[len(snapshot.Events)-1].Number, agent.Blocked(err)
		default:
			return err
		}
	}
	return o.refusal
}

func (o *Output) send(ctx context.Context, event agent.Event, nodeUID types.UID) error {
	object := corev1.Event{
		TypeMeta:       metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "nodeslice-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: o.node, UID: nodeUID},
		Source:         corev1.EventSource{Component: "nodeslice", Host: o.node},
		Type:           event.Type,
		Reason:         event.Reason,
		Message:        event.Message,
		FirstTimestamp: metav1.NewTime(event.Time),
		LastTimestamp:  metav1.NewTime(event.Time),
		Count:          1,
	}
	// The Events of an object without a namespace belong in "default".
	events := kube.Ref{Resource: corev1.SchemeGroupVersion.WithResource("events"), Namespace: metav1.NamespaceDefault}
	return o.client.Create(ctx, kube.Write{}, events, object, nil)
}
