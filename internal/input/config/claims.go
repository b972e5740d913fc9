package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// Claims says which devices pods may claim. It is opt-in, because nothing stops
// a device plugin from handing out the same card.
type Claims struct {
	// Kinds lists the kinds of device that the kubelet plugin prepares.
	Kinds []string `json:"kinds"`
	// DeviceAccess lists those of Kinds whose device nodes a pod also gets.
	DeviceAccess []string `json:"deviceAccess"`
}

// CheckOffered catches a kind whose claims would wait for ever, since no device of
// its feature is published. A nil offer is the default one.
func (c Claims) CheckOffered(offer []Selector) error {
	if offer == nil {
		offer = DefaultOffer()
	}
	for _, kind := range c.Kinds {
		feature := schema.FeatureOf(kind)
		if !slices.ContainsFunc(offer, func(s Selector) bool { return s.Feature == feature || s.Feature == AllFeatures }) {
			return fmt.Errorf("claims.kinds: no %s device would be published: list %s in mapping.offer", kind, feature)
		}
	}
	return nil
}

func (c Claims) validate() error {
	for _, kind := range c.Kinds {
		if !slices.Contains(schema.Kinds(), kind) {
			return fmt.Errorf("claims.kinds: unknown kind %q (want %s)", kind, strings.Join(schema.Kinds(), ", "))
		}
	}
	for _, kind := range c.DeviceAccess {
		if !slices.Contains(c.Kinds, kind) {
			return fmt.Errorf("claims.deviceAccess: %q must also be in claims.kinds", kind)
		}
	}
	return nil
}
