// Package claim tries ResourceClaims on Kubernetes' own allocator, and says why
// one does not fit.
package claim

import (
	"cmp"
	"io"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	resourcev1beta1 "k8s.io/api/resource/v1beta1"
	"k8s.io/apimachinery/pkg/conversion"
	drav1beta1 "k8s.io/dynamic-resource-allocation/api/v1beta1"

	"github.com/nodeslice/nodeslice/internal/input/manifest"
)

// Claim is a ResourceClaim, or the one that a ResourceClaimTemplate would make.
type Claim struct {
	Kind, Namespace, Name string
	// Devices has the API's defaults filled in.
	Devices resourcev1.DeviceClaim
}

// Manifests is what the files given to claim test hold.
type Manifests struct {
	Claims     []Claim
	Classes    []resourcev1.DeviceClass
	TaintRules []resourcev1.DeviceTaintRule
}

// Read returns the objects in files and directories, defaulted and checked as the
// API server would. Objects of other API groups, such as Pods, are passed over.
func Read(paths []string, stdin io.Reader) (Manifests, error) {
	var m Manifests
	err := manifest.Read(paths, stdin, m.add)
	return m, err
}

func (m *Manifests) add(doc *manifest.Document) error {
	at := func(err error) error {
		if err == nil {
			return nil
		}
		return doc.Errorf("%w", err)
	}
	group, version, _ := strings.Cut(doc.APIVersion, "/")
	switch doc.Kind {
	case "ResourceClaim", "ResourceClaimTemplate", "DeviceClass", "DeviceTaintRule":
	default:
		if group == resourcev1.GroupName && doc.Kind != "ResourceSlice" {
			return doc.Errorf("unknown kind: want a ResourceClaim, ResourceClaimTemplate, DeviceClass or DeviceTaintRule")
		}
		return nil
	}
	known := version == "v1" || version == "v1beta2" || version == "v1beta1" || version == "v1alpha3" && doc.Kind == "DeviceTaintRule"
	if group != resourcev1.GroupName || !known {
		return doc.Errorf("unknown apiVersion %q: want %s/v1, v1beta2 or v1beta1", doc.APIVersion, resourcev1.GroupName)
	}

	// Only requests differ between the versions, and only in v1beta1.
	c := Claim{Kind: doc.Kind}
	switch doc.Kind {
	case "DeviceClass":
		var class resourcev1.DeviceClass
		if err := doc.Decode(&class); err != nil {
			return err
		}
		m.Classes = append(m.Classes, class)
		return at(validateClass(class))
	case "DeviceTaintRule":
		var rule resourcev1.DeviceTaintRule
		if err := doc.Decode(&rule); err != nil {
			return err
		}
		m.TaintRules = append(m.TaintRules, rule)
		return at(validateTaintRule(rule))
	case "ResourceClaim":
		v, err := decode[resourcev1.ResourceClaim, resourcev1beta1.ResourceClaim](doc, drav1beta1.Convert_v1beta1_ResourceClaim_To_v1_ResourceClaim)
		if err != nil {
			return err
		}
		c.Namespace, c.Name, c.Devices = v.Namespace, cmp.Or(v.Name, v.GenerateName), v.Spec.Devices
	default:
		v, err := decode[resourcev1.ResourceClaimTemplate, resourcev1beta1.ResourceClaimTemplate](doc, drav1beta1.Convert_v1beta1_ResourceClaimTemplate_To_v1_ResourceClaimTemplate)
		if err != nil {
			return err
		}
		c.Namespace, c.Name, c.Devices = v.Namespace, cmp.Or(v.Name, v.GenerateName), v.Spec.Spec.Devices
	}
	setDefaults(&c.Devices)
	m.Claims = append(m.Claims, c)
	return at(validateClaim(c))
}

func decode[V1, Beta any](doc *manifest.Document, convert func(*Beta, *V1, conversion.Scope) error) (*V1, error) {
	v1 := new(V1)
	if doc.APIVersion != resourcev1beta1.SchemeGroupVersion.String() {
		return v1, doc.Decode(v1)
	}
	beta := new(Beta)
	if err := doc.Decode(beta); err != nil {
		return nil, err
	}
	return v1, convert(beta, v1, nil)
}

// setDefaults does what the API server does and the allocator relies on.
func setDefaults(claim *resourcev1.DeviceClaim) {
	set := func(mode *resourcev1.DeviceAllocationMode, count *int64, tolerations []resourcev1.DeviceToleration) {
		*mode = cmp.Or(*mode, resourcev1.DeviceAllocationModeExactCount)
		if *mode == resourcev1.DeviceAllocationModeExactCount {
			*count = cmp.Or(*count, 1)
		}
		for i := range tolerations {
			tolerations[i].Operator = cmp.Or(tolerations[i].Operator, resourcev1.DeviceTolerationOpEqual)
		}
	}
	for _, request := range claim.Requests {
		if r := request.Exactly; r != nil {
			set(&r.AllocationMode, &r.Count, r.Tolerations)
		}
		for i := range request.FirstAvailable {
			r := &request.FirstAvailable[i]
			set(&r.AllocationMode, &r.Count, r.Tolerations)
		}
	}
}

// option is one way to meet a request: the request itself, or a subrequest.
type option struct {
	// name is "request" or "request/subrequest".
	name string
	resourcev1.ExactDeviceRequest
}

func options(request resourcev1.DeviceRequest) []option {
	if request.Exactly != nil {
		return []option{{request.Name, *request.Exactly}}
	}
	var all []option
	for _, r := range request.FirstAvailable {
		all = append(all, option{request.Name + "/" + r.Name, resourcev1.ExactDeviceRequest{
			DeviceClassName: r.DeviceClassName, Selectors: r.Selectors, AllocationMode: r.AllocationMode, Count: r.Count,
			Tolerations: r.Tolerations, Capacity: r.Capacity, DerivedAttributes: r.DerivedAttributes,
		}})
	}
	return all
}
