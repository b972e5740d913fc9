package plugin

import (
	"context"
	"errors"

	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	resourcev1 "k8s.io/client-go/kubernetes/typed/resource/v1"
	resourcev1beta1 "k8s.io/client-go/kubernetes/typed/resource/v1beta1"
	resourcev1beta2 "k8s.io/client-go/kubernetes/typed/resource/v1beta2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	draclient "k8s.io/dynamic-resource-allocation/client"
)

// claimClient is the part of a clientset that the helper reads claims with. A
// whole one would link a client for every Kubernetes API into the binary.
type claimClient struct {
	kubernetes.Interface
	v1      *resourcev1.ResourceV1Client
	v1beta1 *resourcev1beta1.ResourceV1beta1Client
	v1beta2 *resourcev1beta2.ResourceV1beta2Client
}

func newClaimClient(cfg *rest.Config) (claimClient, error) {
	v1, err1 := resourcev1.NewForConfig(cfg)
	v1beta1, err2 := resourcev1beta1.NewForConfig(cfg)
	v1beta2, err3 := resourcev1beta2.NewForConfig(cfg)
	return claimClient{v1: v1, v1beta1: v1beta1, v1beta2: v1beta2}, errors.Join(err1, err2, err3)
}

func (c claimClient) ResourceV1() resourcev1.ResourceV1Interface { return c.v1 }

func (c claimClient) ResourceV1beta1() resourcev1beta1.ResourceV1beta1Interface { return c.v1beta1 }

func (c claimClient) ResourceV1beta2() resourcev1beta2.ResourceV1beta2Interface { return c.v1beta2 }

// findClaim returns the claim with a UID, or nil. Claims cannot be selected by UID.
func (c claimClient) findClaim(ctx context.Context, uid types.UID) (found *resourceapi.ResourceClaim, err error) {
	claims := draclient.New(c).ResourceClaims(metav1.NamespaceAll)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return claims.List(ctx, options)
	})
	pages.PageBufferSize = 0
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		if claim := object.(*resourceapi.ResourceClaim); claim.UID == uid {
			found = claim
		}
		return nil
	})
	return found, err
}
