package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/translate"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

var errDropped = errors.New("the server did not store it as it was sent")

// storedPool is what the server has of a node's pool, by slice name.
type storedPool struct {
	slices     map[string]resourcev1.ResourceSlice
	generation int64 // the highest, which is the one that counts
	// taintTimes says when each taint of each device was added.
	taintTimes map[deviceTaint]*metav1.Time
}

type deviceTaint struct {
	device, key string
	effect      resourcev1.DeviceTaintEffect
}

func (p *Publisher) sliceRef(name string) kube.Ref {
	return kube.Ref{Resource: sliceapi.Resource(p.SliceVersion), Name: name}
}

func (p *Publisher) publishPool(ctx context.Context, owner metav1.OwnerReference, spec nfd.NodeFeatureSpec, devices []translate.Device, report *Report) error {
	if p.SliceVersion == sliceapi.V1alpha2 {
		report.Notes = append(report.Notes, "on Kubernetes 1.30 a running kubelet removes the slices of its node that it did not write")
	}
	err := p.syncPool(ctx, owner, spec, devices, report)
	if errors.Is(err, errDropped) {
		// The server's gates have changed since the dry run.
		p.abilities, p.Stored = nil, nil
		err = p.syncPool(ctx, owner, spec, devices, report)
	}
	return err
}

func (p *Publisher) syncPool(ctx context.Context, owner metav1.OwnerReference, spec nfd.NodeFeatureSpec, devices []translate.Device, report *Report) error {
	stored, err := p.readPool(ctx, owner.Name)
	if err != nil {
		return err
	}
	plan := func(can sliceapi.Abilities) translate.Pool {
		pool := p.translator.Pool(owner.Name, spec, devices, can)
		for i := range pool.Slices {
			stored.carryOver(&pool.Slices[i], owner)
		}
		return pool
	}
	// A server that holds the pool at its fullest needs no dry run.
	pool := plan(sliceapi.AbilitiesOf(p.SliceVersion))
	if !stored.holds(pool.Slices) {
		can, err := p.serverAbilities(ctx, owner.Name)
		if err != nil {
			return err
		}
		pool = plan(can)
	}
	report.Notes = append(report.Notes, pool.Notes...)

	obsolete, err := p.obsolete(stored, pool.Slices)
	if err != nil {
		return err
	}
	if stored.holds(pool.Slices) {
		for _, slice := range pool.Slices {
			report.add(ResourceSlice, slice.Name, Unchanged, stored.slices[slice.Name].ResourceVersion)
		}
	} else if err := p.writePool(ctx, stored, pool.Slices, report); err != nil {
		return err
	}
	// Last: until now they were part of the generation that counted.
	for _, slice := range obsolete {
		if err := p.delete(ctx, ResourceSlice, p.sliceRef(slice.Name), slice.ObjectMeta, report); err != nil {
			return err
		}
	}
	return nil
}

func (p *Publisher) readPool(ctx context.Context, node string) (storedPool, error) {
	stored := storedPool{slices: map[string]resourcev1.ResourceSlice{}, taintTimes: map[deviceTaint]*metav1.Time{}}
	err := p.listSlices(ctx, node, func(slice resourcev1.ResourceSlice) error {
		if slice.Spec.Pool.Name != node {
			return nil
		}
		stored.slices[slice.Name] = slice
		stored.generation = max(stored.generation, slice.Spec.Pool.Generation)
		for _, device := range slice.Spec.Devices {
			for _, taint := range device.Taints {
				stored.taintTimes[deviceTaint{device.Name, taint.Key, taint.Effect}] = taint.TimeAdded
			}
		}
		return nil
	})
	return stored, err
}

// listSlices lists the driver's slices on a node, or if node is empty, on all.
func (p *Publisher) listSlices(ctx context.Context, node string, each func(resourcev1.ResourceSlice) error) error {
	if p.Stored != nil {
		return forEach(p.Stored.Slices, each)
	}
	selector := sliceapi.DriverSelector(p.SliceVersion, p.translator.Driver())
	if node != "" {
		selector += "," + sliceapi.NodeSelector(p.SliceVersion, node)
	}
	return p.client.ListSlices(ctx, p.SliceVersion, metav1.ListOptions{FieldSelector: selector}, each)
}

// carryOver gives a fresh slice what must not change: the generation, and the time
// of each taint, from which tolerationSeconds count.
func (s storedPool) carryOver(slice *resourcev1.ResourceSlice, owner metav1.OwnerReference) {
	// As in the slices of DRA's own controller.
	owner.Controller = new(true)
	slice.OwnerReferences = []metav1.OwnerReference{owner}
	slice.Spec.Pool.Generation = s.generation
	now := metav1.Now().Rfc3339Copy()
	for i := range slice.Spec.Devices {
		device := &slice.Spec.Devices[i]
		device.Taints = slices.Clone(device.Taints)
		for j, taint := range device.Taints {
			// The caller may know the time of a taint that a kubelet has wiped.
			device.Taints[j].TimeAdded = cmp.Or(s.taintTimes[deviceTaint{device.Name, taint.Key, taint.Effect}], taint.TimeAdded, &now)
		}
	}
}

// holds reports whether the generation that counts is exactly the wanted slices.
func (s storedPool) holds(wanted []resourcev1.ResourceSlice) bool {
	current := 0
	for _, slice := range s.slices {
		if slice.Spec.Pool.Generation == s.generation {
			current++
		}
	}
	return current == len(wanted) && !slices.ContainsFunc(wanted, func(slice resourcev1.ResourceSlice) bool {
		return !sameSlice(s.slices[slice.Name], slice)
	})
}

func sameSlice(stored, wanted resourcev1.ResourceSlice) bool {
	return hasMetadata(stored.ObjectMeta, wanted.ObjectMeta) && len(leftovers(stored, wanted)) == 0 && equality.Semantic.DeepEqual(stored.Spec, wanted.Spec)
}

// leftovers returns the annotations of an earlier, longer record. Apply leaves them
// where another manager wrote it, and they would block the way back.
func leftovers(stored, wanted resourcev1.ResourceSlice) []string {
	return slices.DeleteFunc([]string{translate.RecordAnnotation, translate.PartAnnotation}, func(key string) bool {
		return !metav1.HasAnnotation(stored.ObjectMeta, key) || metav1.HasAnnotation(wanted.ObjectMeta, key)
	})
}

// obsolete returns this publisher's slices that are no longer needed. Another's are
// never deleted, and a new generation would hide them, so that is a conflict.
func (p *Publisher) obsolete(stored storedPool, wanted []resourcev1.ResourceSlice) ([]resourcev1.ResourceSlice, error) {
	rest := maps.Clone(stored.slices)
	for _, slice := range wanted {
		delete(rest, slice.Name)
	}
	var obsolete []resourcev1.ResourceSlice
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		slice := rest[name]
		if p.owns(slice.ObjectMeta) {
			obsolete = append(obsolete, slice)
		} else if slice.Spec.Pool.Generation == stored.generation && !p.options.Force {
			return nil, fmt.Errorf("%s %s, of the field manager %q, is in the same pool; use another --driver, or --force-conflicts to supersede it", ResourceSlice, name, p.others(slice.ManagedFields))
		}
	}
	return obsolete, nil
}

// writePool writes every slice at a new generation.
func (p *Publisher) writePool(ctx context.Context, stored storedPool, wanted []resourcev1.ResourceSlice, report *Report) error {
	for i := range wanted {
		wanted[i].Spec.Pool.Generation = stored.generation + 1
	}
	// A conflict half-way would leave the pool incomplete, so look for one first.
	rehearsal := p.options.Write
	rehearsal.DryRun = true
	for _, slice := range wanted[1:] {
		if len(p.others(stored.slices[slice.Name].ManagedFields)) > 0 && !p.options.Force {
			if _, err := p.applySlice(ctx, rehearsal, slice); err != nil {
				return err
			}
		}
	}
	for _, slice := range wanted {
		version, err := p.applySlice(ctx, p.options.Write, slice)
		if err != nil {
			return err
		}
		if _, existed := stored.slices[slice.Name]; existed {
			report.add(ResourceSlice, slice.Name, Updated, version)
		} else {
			report.add(ResourceSlice, slice.Name, Created, version)
		}
	}
	return nil
}

func (p *Publisher) applySlice(ctx context.Context, write kube.Write, slice resourcev1.ResourceSlice) (resourceVersion string, err error) {
	// The translator has left out all that the version cannot hold.
	object, _ := sliceapi.Encode(slice, p.SliceVersion)
	var answer json.RawMessage
	if err := p.client.Apply(ctx, write, p.sliceRef(slice.Name), object, &answer); err != nil {
		return "", writeError(ResourceSlice, slice.Name, err)
	}
	result, err := sliceapi.DecodeJSON(p.SliceVersion, answer)
	for _, key := range leftovers(result, slice) {
		err = cmp.Or(err, p.client.RemoveAnnotation(ctx, write, p.sliceRef(slice.Name), key))
		delete(result.Annotations, key)
	}
	if err == nil && !sameSlice(result, slice) {
		err = errDropped
	}
	if err != nil {
		return "", writeError(ResourceSlice, slice.Name, err)
	}
	return result.ResourceVersion, nil
}
