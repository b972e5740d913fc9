package claim

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Result is how a claim or a pod fares on every node. Its JSON form is public.
type Result struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Fits is whether the scheduler would find a node for it.
	Fits  bool         `json:"fits"`
	Nodes []NodeResult `json:"nodes"`
}

// NodeResult is how a claim fares on one node.
type NodeResult struct {
	Name      string       `json:"name"`
	Fits      bool         `json:"fits"`
	Devices   []Allocation `json:"devices,omitempty"`
	Evictions []Eviction   `json:"evictions,omitempty"`
	Why       []Obstacle   `json:"why,omitempty"`
}

// Allocation is one device that a request would get.
type Allocation struct {
	// Claim is set for a pod, and is the name that the pod gives to the claim.
	Claim   string `json:"claim,omitempty"`
	Request string `json:"request"`
	Driver  string `json:"driver"`
	Pool    string `json:"pool"`
	Device  string `json:"device"`
	// Consumed is the share taken of a device that allows multiple allocations.
	Consumed map[string]string `json:"consumedCapacity,omitempty"`
	// Tolerated lists the device's taints that the request tolerates.
	Tolerated []string `json:"tolerated,omitempty"`
}

// Eviction is what one NoExecute taint of an allocated device does to the pod.
type Eviction struct {
	Device  string `json:"device"`
	Taint   string `json:"taint"`
	Evicted bool   `json:"evicted"`
	// AfterSeconds counts from when the taint was added. At is the sum, where the
	// taint has a timeAdded.
	AfterSeconds *int64       `json:"afterSeconds,omitempty"`
	At           *metav1.Time `json:"at,omitempty"`
	Message      string       `json:"message"`
}

// The causes of an Obstacle.
const (
	CauseClass      = "class"      // the DeviceClass is missing or selects nothing
	CauseSelector   = "selector"   // a selector rules devices out
	CauseCapacity   = "capacity"   // devices have too little of a capacity
	CauseTaint      = "taint"      // a taint is not tolerated
	CauseInUse      = "in-use"     // other claims hold devices
	CauseCount      = "count"      // there are too few devices
	CauseCounter    = "counter"    // a counter that devices share has run out
	CauseGate       = "gate"       // devices need a feature gate that is off
	CauseClaim      = "claim"      // a pod's claim or template does not exist
	CauseResource   = "resource"   // nothing serves a pod's extended resource
	CauseNode       = "node"       // a pod or its allocated claim is tied to other nodes
	CauseConstraint = "constraint" // no choice of devices meets a constraint
	CausePool       = "pool"       // a pool is incomplete or invalid
	CauseError      = "error"      // the allocator failed, which stops the pod on every node
)

// Obstacle is one thing that stood in a claim's way.
type Obstacle struct {
	// Claim is as in Allocation.
	Claim   string `json:"claim,omitempty"`
	Request string `json:"request,omitempty"`
	Cause   string `json:"cause"`
	Message string `json:"message"`
	// Devices names the devices that it ruled out.
	Devices []string `json:"devices,omitempty"`
}
