package translate

import (
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// DeviceClass returns the class that selects a driver's devices of one kind. Its
// selector cannot fail on any other device, which would abort an allocation.
func DeviceClass(driver, kind string) resourcev1.DeviceClass {
	attributes := fmt.Sprintf("device.attributes[%q]", driver)
	feature := schema.FeatureOf(kind)
	selects := fmt.Sprintf("%s.feature == %q", attributes, feature)
	if feature == schema.Accelerator {
		selects += fmt.Sprintf(` && %s.?kind.orValue("") == %q`, attributes, kind)
	}
	var class resourcev1.DeviceClass
	class.APIVersion, class.Kind, class.Name = resourcev1.SchemeGroupVersion.String(), "DeviceClass", kind+"."+driver
	class.Spec.Selectors = []resourcev1.DeviceSelector{{
		CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q && %s", driver, selects)},
	}}
	return class
}

// DeviceClasses returns the class of every kind, each with the extended resource
// that the config gives it.
func (t *Translator) DeviceClasses() []resourcev1.DeviceClass {
	var classes []resourcev1.DeviceClass
	for _, kind := range schema.Kinds() {
		class := DeviceClass(t.driver, kind)
		if name, ok := t.claims.ExtendedResources[kind]; ok {
			class.Spec.ExtendedResourceName = &name
		}
		classes = append(classes, class)
	}
	return classes
}
