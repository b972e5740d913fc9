package taintrule

import (
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
)

// TimeLimits returns the seconds for which each of a claim's tolerations lets its pods
// stay on a device with a NoExecute taint. The shortest counts, and with none they are
// evicted at once. It follows kube-controller-manager, which, unlike the scheduler,
// uses only the tolerations that name the effect.
func TimeLimits(taint resourcev1.DeviceTaint, tolerations []resourcev1.DeviceToleration) (seconds []int64, forever bool) {
	for _, t := range tolerations {
		if t.Effect != resourcev1.DeviceTaintEffectNoExecute || !resourceclaim.ToleratesTaint(t, taint) {
			continue
		}
		if t.TolerationSeconds == nil {
			return nil, true
		}
		seconds = append(seconds, max(*t.TolerationSeconds, 0))
	}
	return seconds, false
}
