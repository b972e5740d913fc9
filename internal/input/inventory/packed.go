package inventory

import (
	"hash/maphash"
	"strings"
	"sync"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// dictionary numbers strings. The nodes of a fleet say nearly the same, so a spec
// that is held as such numbers takes a small part of the memory of its maps.
// It is safe for concurrent use.
type dictionary struct {
	seed    maphash.Seed
	mutex   sync.Mutex
	numbers map[string]uint32
	words   []string
}

func newDictionary() *dictionary {
	return &dictionary{seed: maphash.MakeSeed(), numbers: map[string]uint32{}}
}

// packedSpec is a NodeFeatureSpec as a list of numbers. Each map or list in it is
// its length, followed by its content. A string is its number in the dictionary.
type packedSpec struct {
	dictionary *dictionary
	numbers    []uint32
}

func (d *dictionary) pack(spec nfd.NodeFeatureSpec) packedSpec {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	p := packer{dictionary: d}
	p.pairs(spec.Labels)
	p.length(len(spec.Features.Flags))
	for name, set := range spec.Features.Flags {
		p.word(name)
		p.length(len(set.Elements))
		for flag := range set.Elements {
			p.word(flag)
		}
	}
	p.length(len(spec.Features.Attributes))
	for name, set := range spec.Features.Attributes {
		p.word(name)
		p.pairs(set.Elements)
	}
	p.length(len(spec.Features.Instances))
	for name, set := range spec.Features.Instances {
		p.word(name)
		p.length(len(set.Elements))
		for _, instance := range set.Elements {
			p.pairs(instance.Attributes)
		}
	}
	return packedSpec(p)
}

type packer packedSpec

func (p *packer) length(n int) { p.numbers = append(p.numbers, uint32(n)) }

func (p *packer) word(word string) {
	d := p.dictionary
	number, known := d.numbers[word]
	if !known {
		// A copy does not keep the document in memory that the word is a part of.
		number, word = uint32(len(d.words)), strings.Clone(word)
		d.numbers[word], d.words = number, append(d.words, word)
	}
	p.numbers = append(p.numbers, number)
}

func (p *packer) pairs(pairs map[string]string) {
	p.length(len(pairs))
	for key, value := range pairs {
		p.word(key)
		p.word(value)
	}
}

// unpack returns a spec that shares no map with another, and has no nil map or list.
func (p packedSpec) unpack() nfd.NodeFeatureSpec {
	p.dictionary.mutex.Lock()
	u := unpacker{words: p.dictionary.words, rest: p.numbers}
	p.dictionary.mutex.Unlock()

	spec := *nfd.NewNodeFeatureSpec()
	spec.Labels = u.pairs()
	for range u.next() {
		name, count := u.word(), u.next()
		flags := make(map[string]nfd.Nil, count)
		for range count {
			flags[u.word()] = nfd.Nil{}
		}
		spec.Features.Flags[name] = nfd.FlagFeatureSet{Elements: flags}
	}
	for range u.next() {
		name := u.word()
		spec.Features.Attributes[name] = nfd.AttributeFeatureSet{Elements: u.pairs()}
	}
	for range u.next() {
		name := u.word()
		instances := make([]nfd.InstanceFeature, u.next())
		for i := range instances {
			instances[i].Attributes = u.pairs()
		}
		spec.Features.Instances[name] = nfd.InstanceFeatureSet{Elements: instances}
	}
	return spec
}

type unpacker struct {
	words []string
	rest  []uint32
}

func (u *unpacker) next() uint32 {
	number := u.rest[0]
	u.rest = u.rest[1:]
	return number
}

func (u *unpacker) word() string { return u.words[u.next()] }

func (u *unpacker) pairs() map[string]string {
	count := u.next()
	pairs := make(map[string]string, count)
	for range count {
		key := u.word()
		pairs[key] = u.word()
	}
	return pairs
}

// digest is equal for equal specs. It is a sum, since maps have no order.
func (d *dictionary) digest(spec nfd.NodeFeatureSpec) uint64 {
	type part struct {
		shape, feature string
		index          int
		content        uint64
	}
	ofPairs := func(pairs map[string]string) (sum uint64) {
		for key, value := range pairs {
			sum += maphash.Comparable(d.seed, [2]string{key, value})
		}
		return sum
	}
	sum := ofPairs(spec.Labels)
	for name, set := range spec.Features.Flags {
		var flags uint64
		for flag := range set.Elements {
			flags += maphash.String(d.seed, flag)
		}
		sum += maphash.Comparable(d.seed, part{"flags", name, 0, flags})
	}
	for name, set := range spec.Features.Attributes {
		sum += maphash.Comparable(d.seed, part{"attributes", name, 0, ofPairs(set.Elements)})
	}
	for name, set := range spec.Features.Instances {
		sum += maphash.Comparable(d.seed, part{"instances", name, -1, 0})
		for i, instance := range set.Elements {
			sum += maphash.Comparable(d.seed, part{"instances", name, i, ofPairs(instance.Attributes)})
		}
	}
	return sum
}
