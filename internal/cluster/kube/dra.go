package kube

import (
	"context"
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ListDRA reads a resource of DRA in the newest version served, if any is. It is for
// callers that use only the fields that are the same in all versions.
func ListDRA[T any](ctx context.Context, client *Client, resource string, each func(T)) error {
	return ListDRAVersion(ctx, client, resource, func(_ string, item T) error {
		each(item)
		return nil
	})
}

// ListDRAVersion is ListDRA for callers that need to know the version.
func ListDRAVersion[T any](ctx context.Context, client *Client, resource string, each func(version string, item T) error) error {
	for _, version := range []string{"v1", "v1beta2", "v1beta1", "v1alpha3"} {
		r := schema.GroupVersionResource{Group: resourcev1.GroupName, Version: version, Resource: resource}
		served, err := client.Serves(ctx, r)
		if served {
			err = List(ctx, client, r, "", metav1.ListOptions{}, func(item T) error { return each(version, item) })
		}
		if err != nil {
			return fmt.Errorf("listing %s: %w", resource, err)
		} else if served {
			break
		}
	}
	return nil
}
