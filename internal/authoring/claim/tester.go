package claim

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	dracel "k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// searchLimit is kube-scheduler's default limit for one node.
const searchLimit = 10 * time.Second

// features returns the gates that are on by default in Kubernetes 1.37.
func features() structured.Features {
	return structured.Features{
		AdminAccess: true, ConsumableCapacity: true, DeviceBindingAndStatus: true, DeviceTaints: true,
		FractionalCapacityRange: true, PartitionableDevices: true, PrioritizedList: true,
	}
}

func celFeatures() dracel.Features { return dracel.Features{EnableConsumableCapacity: true} }

// Cluster is what claims are tried on.
type Cluster struct {
	// Nodes yields one node at a time, as all their slices can take gigabytes. It may
	// be run more than once.
	Nodes iter.Seq[Node]
	// Of two Classes or TaintRules with one name, the later counts.
	Classes    []resourcev1.DeviceClass
	TaintRules []resourcev1.DeviceTaintRule
	// Allocated holds the claims that have their devices already.
	Allocated []resourcev1.ResourceClaim
}

// Node is a node and the slices that may serve it.
type Node struct {
	Name   string
	Labels map[string]string
	Slices []resourcev1.ResourceSlice
}

// tester tries claims on the nodes of one cluster.
type tester struct {
	classes classes
	rules   map[string]resourcev1.DeviceTaintRuleSpec
	held    structured.AllocatedState
	cel     *dracel.Cache
}

func newTester(c Cluster) *tester {
	t := &tester{classes: classes{}, rules: map[string]resourcev1.DeviceTaintRuleSpec{}, held: held(c.Allocated), cel: dracel.NewCache(1000, celFeatures())}
	for i, class := range c.Classes {
		t.classes[class.Name] = &c.Classes[i]
	}
	for _, rule := range c.TaintRules {
		t.rules[rule.Name] = rule.Spec
	}
	return t
}

func (t *tester) site(n Node) site {
	s := site{node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}}}
	for i := range n.Slices {
		s.slices = append(s.slices, sliceapi.WithTaints(&n.Slices[i], t.rules))
	}
	return s
}

func held(claims []resourcev1.ResourceClaim) structured.AllocatedState {
	state := structured.AllocatedState{
		AllocatedDevices:         sets.New[structured.DeviceID](),
		AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity:       structured.NewConsumedCapacityCollection(),
	}
	for _, claim := range claims {
		for _, r := range ptr.Deref(claim.Status.Allocation, resourcev1.AllocationResult{}).Devices.Results {
			switch id := structured.MakeDeviceID(r.Driver, r.Pool, r.Device); {
			case ptr.Deref(r.AdminAccess, false):
			case r.ShareID != nil:
				state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, r.ShareID))
				state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, r.ConsumedCapacity))
			default:
				state.AllocatedDevices.Insert(id)
			}
		}
	}
	return state
}

// Try allocates claims on each node in turn: each claim alone, or all together as
// those of one pod. It fails only if the search takes too long.
func (c Cluster) Try(ctx context.Context, claims []Claim, together bool) ([]Result, error) {
	t, perPod := newTester(c), 1
	if together {
		perPod = len(claims)
	}
	results := make([]Result, len(claims))
	for i, claim := range claims {
		results[i] = Result{Kind: claim.Kind, Namespace: claim.Namespace, Name: claim.Name, Nodes: []NodeResult{}}
	}
	spread := sync.OnceValue(c.spreadPools)
	for node := range c.Nodes {
		for name := range node.partialPools() {
			for _, slice := range spread()[name] {
				if *slice.Spec.NodeName != node.Name {
					node.Slices = append(node.Slices, slice)
				}
			}
		}
		s := t.site(node)
		for first := 0; first < len(claims); first += perPod {
			onNode, err := t.tryNode(ctx, s, claims[first:first+perPod])
			if err != nil {
				return nil, err
			}
			for i, r := range onNode {
				results[first+i].Nodes = append(results[first+i].Nodes, r)
			}
		}
	}
	for pod := range slices.Chunk(results, perPod) {
		fits := placed(pod)
		for i := range pod {
			pod[i].Fits = fits
		}
	}
	return results, nil
}

// spreadPools returns the slices, each bound to a node, of the pools that no node has
// whole. The allocator uses such a pool only if it sees the other nodes' slices too.
func (c Cluster) spreadPools() map[string][]resourcev1.ResourceSlice {
	spread := map[string][]resourcev1.ResourceSlice{}
	for node := range c.Nodes {
		for name, pool := range node.partialPools() {
			for _, slice := range pool {
				if ptr.Deref(slice.Spec.NodeName, "") == node.Name {
					spread[name] = append(spread[name], slice)
				}
			}
		}
	}
	return spread
}

// placed reports whether a pod's claims fit on some node, and fail on none.
func placed(pod []Result) (fits bool) {
	for _, r := range pod {
		for _, n := range r.Nodes {
			if slices.ContainsFunc(n.Why, func(o Obstacle) bool { return o.Cause == CauseError }) {
				return false
			}
			fits = fits || n.Fits
		}
	}
	return fits
}

func (t *tester) tryNode(ctx context.Context, s site, claims []Claim) ([]NodeResult, error) {
	ctx, cancel := context.WithTimeout(ctx, searchLimit)
	defer cancel()
	allocations, err := t.allocate(ctx, s, claims...)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s on %s: the allocator found no answer in %v, and kube-scheduler would give up too", claims[0].Name, s.node.Name, searchLimit)
	} else if errors.Is(err, context.Canceled) {
		return nil, err
	}
	results := make([]NodeResult, len(claims))
	for i, c := range claims {
		r := &results[i]
		r.Name, r.Fits = s.node.Name, allocations != nil
		if r.Fits {
			r.Devices, r.Evictions = s.describe(allocations[i])
		} else {
			r.Why = t.explain(ctx, s, c)
		}
	}
	return results, nil
}

// allocate returns nil if the claims do not fit.
func (t *tester) allocate(ctx context.Context, s site, claims ...Claim) ([]resourcev1.AllocationResult, error) {
	if t.hopeless(ctx, s, claims) {
		return nil, nil
	}
	allocator, err := structured.NewAllocator(ctx, features(), t.held, t.classes, s.slices, t.cel)
	if err != nil {
		return nil, err
	}
	objects := make([]*resourcev1.ResourceClaim, len(claims))
	for i, c := range claims {
		objects[i] = &resourcev1.ResourceClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name},
			Spec:       resourcev1.ResourceClaimSpec{Devices: c.Devices},
		}
	}
	return allocator.Allocate(ctx, s.node, objects)
}

// hopeless reports whether a request wants more devices than pass its tests. The
// allocator would try every subset of them first, of which there can be millions. Claims
// on which it may fail are left to it, as its error is then the answer.
func (t *tester) hopeless(ctx context.Context, s site, claims []Claim) (hopeless bool) {
	const quick = 8 // devices, whose subsets are soon tried
	var requests []resourcev1.DeviceRequest
	for _, c := range claims {
		var total int64
		for _, r := range c.Devices.Requests {
			total += min(exactCount(r), resourcev1.AllocationResultsMaxSize+1)
		}
		if total > resourcev1.AllocationResultsMaxSize || t.missingClasses(c) != nil {
			return false
		}
		requests = append(requests, c.Devices.Requests...)
	}
	if !slices.ContainsFunc(requests, func(r resourcev1.DeviceRequest) bool { return exactCount(r) > quick }) {
		return false
	}
	devices, _ := s.devices()
	for _, r := range requests {
		for _, o := range options(r) {
			f := t.sift(ctx, o, devices)
			if f.failed {
				return false
			}
			shared := slices.ContainsFunc(f.left, func(d device) bool { return ptr.Deref(d.AllowMultipleAllocations, false) })
			hopeless = hopeless || !shared && exactCount(r) > int64(len(f.left))
		}
	}
	return hopeless
}

// exactCount is 0 for a request with alternatives, or for all devices.
func exactCount(r resourcev1.DeviceRequest) int64 {
	return ptr.Deref(r.Exactly, resourcev1.ExactDeviceRequest{}).Count
}

// classes is the allocator's DeviceClassLister.
type classes map[string]*resourcev1.DeviceClass

func (c classes) List() ([]*resourcev1.DeviceClass, error) {
	return slices.Collect(maps.Values(c)), nil
}

func (c classes) Get(name string) (*resourcev1.DeviceClass, error) {
	if class, ok := c[name]; ok {
		return class, nil
	}
	return nil, errors.New("not found")
}
