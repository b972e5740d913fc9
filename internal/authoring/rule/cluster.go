package rule

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
)

// ClusterRules returns the NodeFeatureRules that a cluster has.
func ClusterRules(ctx context.Context, client *kube.Client) (objects []Object, err error) {
	resource := nfd.SchemeGroupVersion.WithResource("nodefeaturerules")
	err = kube.List(ctx, client, resource, "", metav1.ListOptions{}, func(r nfd.NodeFeatureRule) error {
		objects = append(objects, Object{Kind: KindRule, Name: r.Name, Rules: r.Spec.Rules})
		return nil
	})
	return objects, err
}
