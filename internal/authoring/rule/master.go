package rule

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
	"sigs.k8s.io/node-feature-discovery/pkg/apis/nfd/validate"

	"github.com/nodeslice/nodeslice/internal/input/manifest"
)

// ErrRefused marks output that nfd-master lets through and the API server does
// not, so that the whole request fails.
var ErrRefused = errors.New("the API server refuses it")

// Master holds the settings of nfd-master that change what reaches a Node.
type Master struct {
	DenyLabelNs, ExtraLabelNs []string
	LabelWhiteList            *regexp.Regexp
	EnableTaints              bool
	Restrictions              Restrictions
	// DisableAutoPrefix is the feature gate of that name.
	DisableAutoPrefix bool
	// Namespace is where nfd-master runs.
	Namespace string
}

// Restrictions is the section of that name in nfd-master.conf.
type Restrictions struct {
	DisableLabels            bool `json:"disableLabels"`
	DisableAnnotations       bool `json:"disableAnnotations"`
	DisableExtendedResources bool `json:"disableExtendedResources"`
	DenyNodeFeatureLabels    bool `json:"denyNodeFeatureLabels"`
}

// Key returns the name under which a label, annotation or resource is written.
func (m Master) Key(key string) string {
	if m.DisableAutoPrefix || strings.Contains(key, "/") {
		return key
	}
	return path.Join(nfd.FeatureLabelNs, key)
}

// written returns values under the keys that Key gives. If a key is there with and
// without the prefix, the value of the prefixed one counts.
func (m Master) written(values map[string]string) map[string]string {
	if len(values) == 0 {
		return nil
	}
	out := make(map[string]string, len(values))
	for key, value := range values {
		full := m.Key(key)
		if _, both := values[full]; !both || full == key {
			out[full] = value
		}
	}
	return out
}

// CheckLabel says why a label would not reach the Node.
func (m Master) CheckLabel(key, value string) error {
	ns, name, prefixed := strings.Cut(key, "/")
	if !prefixed {
		ns, name = "", key
	}
	err := m.allowBare(validate.Label(key, value))
	denied := slices.ContainsFunc(m.DenyLabelNs, func(deny string) bool {
		return deny == ns || strings.HasPrefix(deny, "*") && strings.HasSuffix(ns, strings.TrimLeft(deny, "*"))
	})
	switch {
	case denied || errors.Is(err, validate.ErrNSNotAllowed):
		if !slices.Contains(m.ExtraLabelNs, ns) {
			return fmt.Errorf("%w: %s", validate.ErrNSNotAllowed, ns)
		}
	case err != nil:
		return illegal(key, value, err)
	}
	switch {
	case m.LabelWhiteList != nil && !m.LabelWhiteList.MatchString(name):
		return fmt.Errorf("the name does not match labelWhiteList (%s)", m.LabelWhiteList)
	case m.Restrictions.DisableLabels:
		return errors.New("restrictions.disableLabels is set")
	}
	// In an extra namespace, nfd-master checks no further.
	return refused(illegal(key, value, nil))
}

// CheckAnnotation says why an annotation would not reach the Node.
func (m Master) CheckAnnotation(key, value string) error {
	if m.Restrictions.DisableAnnotations {
		return errors.New("restrictions.disableAnnotations is set")
	}
	return illegal(key, "", m.allowBare(validate.Annotation(key, value)))
}

// CheckResource says why an extended resource would not reach the Node.
func (m Master) CheckResource(key, value string) error {
	if m.Restrictions.DisableExtendedResources {
		return errors.New("restrictions.disableExtendedResources is set")
	}
	quantity, ok := Quantity(value)
	if !ok {
		return fmt.Errorf("%q is not a quantity, such as 4 or 16Gi", value)
	}
	if err := illegal(key, "", m.allowBare(validate.ExtendedResource(key, value))); err != nil {
		return err
	}
	native := !strings.Contains(key, "/") || strings.Contains(key, corev1.ResourceDefaultNamespacePrefix)
	switch {
	case quantity.Sign() < 0:
		return refused(fmt.Errorf("%s is negative", value))
	case !native && quantity.MilliValue()%1000 != 0:
		return refused(fmt.Errorf("%s is not a whole number", value))
	}
	return nil
}

// Quantity parses a quantity, unless its exponent would make that take for ever.
func Quantity(value string) (resource.Quantity, bool) {
	if !manifest.IsModestQuantity(value) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(value)
	return quantity, err == nil
}

// CheckTaint says why a taint would not reach the Node.
func (m Master) CheckTaint(taint corev1.Taint) error {
	if err := validate.Taint(&taint); err != nil {
		return err
	}
	if !m.EnableTaints {
		return errors.New("enableTaints is off")
	}
	return refused(illegal(taint.Key, taint.Value, nil))
}

func (m Master) allowBare(err error) error {
	if m.DisableAutoPrefix && errors.Is(err, validate.ErrUnprefixedKeysNotAllowed) {
		return nil
	}
	return err
}

// illegal says in few words what is wrong with the syntax of a key or a label
// value, and otherwise returns err.
func illegal(key, value string, err error) error {
	const syntax = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
	switch {
	case len(validation.IsQualifiedName(key)) > 0:
		return fmt.Errorf("%q is not a legal key (an optional DNS name and '/', then %s)", key, syntax)
	case len(validation.IsValidLabelValue(value)) > 0:
		return fmt.Errorf("%q is not a legal value (%s)", value, syntax)
	}
	return err
}

func refused(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrRefused, err)
}

// Reference splits a value of the form @domain.feature.element.
func Reference(value string) (feature, element string, err error) {
	parts := strings.SplitN(strings.TrimPrefix(value, "@"), ".", 3)
	if len(parts) != 3 {
		return "", "", fmt.Errorf("%q is not of the form @domain.feature.element", value)
	}
	return parts[0] + "." + parts[1], parts[2], nil
}

// resolve replaces an @ value with the attribute that it names.
func resolve(value string, features *nfd.Features) (string, error) {
	if !strings.HasPrefix(value, "@") {
		return value, nil
	}
	feature, element, err := Reference(value)
	if err != nil {
		return "", err
	}
	resolved, ok := features.Attributes[feature].Elements[element]
	if !ok {
		return "", fmt.Errorf("the node has no attribute %s in %s", element, feature)
	}
	return resolved, nil
}
