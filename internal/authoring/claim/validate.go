package claim

import (
	"context"
	"errors"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/operation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/environment"
	dracel "k8s.io/dynamic-resource-allocation/cel"
)

// The API's own generated checks come first. Those written out here are the rest
// of the server's, which cannot be imported.

func create() operation.Operation { return operation.Operation{Type: operation.Create} }

func validateClass(class resourcev1.DeviceClass) error {
	spec := field.NewPath("spec")
	errs := resourcev1.Validate_DeviceClassSpec(context.Background(), create(), spec, &class.Spec, nil)
	errs = append(errs, invalid(field.NewPath("metadata", "name"), class.Name, validation.IsDNS1123Subdomain)...)
	return append(errs, validateSelectors(spec, class.Spec.Selectors)...).ToAggregate()
}

func validateTaintRule(rule resourcev1.DeviceTaintRule) error {
	spec := field.NewPath("spec")
	errs := resourcev1.Validate_DeviceTaintRuleSpec(context.Background(), create(), spec, &rule.Spec, nil)
	return append(errs, invalid(spec.Child("taint", "key"), rule.Spec.Taint.Key, validation.IsQualifiedName)...).ToAggregate()
}

func validateClaim(c Claim) error {
	// A generateName ends in a hyphen.
	if len(validation.IsDNS1123Subdomain(strings.TrimSuffix(c.Name, "-"))) > 0 {
		return errors.New("metadata.name is missing or not a legal name")
	}
	devices := field.NewPath("devices")
	if errs := resourcev1.Validate_DeviceClaim(context.Background(), create(), devices, &c.Devices, nil); len(errs) > 0 {
		return errs.ToAggregate()
	}
	var errs field.ErrorList
	var names []string
	for i, request := range c.Devices.Requests {
		path := devices.Child("requests").Index(i)
		if (request.Exactly == nil) == (len(request.FirstAvailable) == 0) {
			errs = append(errs, field.Required(path, "exactly one of `exactly` and `firstAvailable`"))
		}
		names = append(names, request.Name)
		for _, o := range options(request) {
			names = append(names, o.name)
			errs = append(errs, validateOption(devices.Child("requests").Key(o.name), o)...)
		}
	}
	for i, constraint := range c.Devices.Constraints {
		path := devices.Child("constraints").Index(i)
		if constraint.MatchAttribute == nil && constraint.DistinctAttribute == nil {
			errs = append(errs, field.Required(path, "one of `matchAttribute` and `distinctAttribute`"))
		} else if attribute := constrained(constraint); !strings.Contains(attribute, "/") {
			errs = append(errs, field.Invalid(path, attribute, "must have a domain, as in resource.kubernetes.io/numaNode"))
		}
		errs = append(errs, validateRequestNames(path, constraint.Requests, names)...)
	}
	for i, config := range c.Devices.Config {
		errs = append(errs, validateRequestNames(devices.Child("config").Index(i), config.Requests, names)...)
	}
	return errs.ToAggregate()
}

func validateRequestNames(parent *field.Path, names, known []string) (errs field.ErrorList) {
	for _, name := range names {
		if !slices.Contains(known, name) {
			errs = append(errs, field.NotSupported(parent.Child("requests"), name, known))
		}
	}
	return errs
}

func validateOption(path *field.Path, o option) field.ErrorList {
	errs := invalid(path.Child("deviceClassName"), o.DeviceClassName, validation.IsDNS1123Subdomain)
	for name := range strings.SplitSeq(o.name, "/") {
		errs = append(errs, invalid(path.Child("name"), name, validation.IsDNS1123Label)...)
	}
	switch all := o.AllocationMode == resourcev1.DeviceAllocationModeAll; {
	case all && o.Count != 0:
		errs = append(errs, field.Invalid(path.Child("count"), o.Count, "must be left out when allocationMode is All"))
	case o.Count < 0:
		errs = append(errs, field.Invalid(path.Child("count"), o.Count, "must be greater than zero"))
	}
	for i, t := range o.Tolerations {
		value := path.Child("tolerations").Index(i).Child("value")
		if t.Operator == resourcev1.DeviceTolerationOpExists && t.Value != "" {
			errs = append(errs, field.Invalid(value, t.Value, "must be empty for the operator Exists"))
		}
		errs = append(errs, invalid(value, t.Value, validation.IsValidLabelValue)...)
	}
	return append(errs, validateSelectors(path, o.Selectors)...)
}

func validateSelectors(parent *field.Path, selectors []resourcev1.DeviceSelector) (errs field.ErrorList) {
	for i, selector := range selectors {
		path := parent.Child("selectors").Index(i).Child("cel")
		if selector.CEL == nil {
			errs = append(errs, field.Required(path, ""))
		} else if err := CheckCEL(selector.CEL.Expression); err != nil {
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, err.Error()))
		}
	}
	return errs
}

// CheckCEL says why the API server would refuse a selector.
func CheckCEL(expression string) error {
	if len(expression) > resourcev1.CELSelectorExpressionMaxLength {
		return errors.New("the expression is longer than 10 KiB")
	}
	env := environment.NewExpressions
	compiled := dracel.GetCompiler(celFeatures()).CompileCELExpression(expression, dracel.Options{EnvType: &env})
	if compiled.Error != nil {
		// The rest draws the place under a copy of the line.
		first, _, _ := strings.Cut(compiled.Error.Detail, "\n")
		return errors.New(first)
	}
	if compiled.MaxCost > resourcev1.CELSelectorExpressionMaxCost {
		return errors.New("the expression exceeds the API's cost limit")
	}
	return nil
}

func invalid(path *field.Path, value string, check func(string) []string) field.ErrorList {
	if problems := check(value); len(problems) > 0 {
		return field.ErrorList{field.Invalid(path, value, problems[0])}
	}
	return nil
}
