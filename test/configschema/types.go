// Package configschema generates the JSON schema of the configuration file, for
// editors and for the chart's values. `make schemas` writes both.
package configschema

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/nodeslice/nodeslice/internal/input/config"
)

type schema = jsonschema.Schema

// Generate returns the schema of config.Config. The comments of the Go files in dir
// become its descriptions.
func Generate(dir string) (*schema, error) {
	comments, err := fieldComments(dir)
	if err != nil {
		return nil, err
	}
	root := comments.describe(reflect.TypeFor[config.Config]())
	root.Title, root.Type, root.Types = "nodeslice configuration", "object", nil
	addRules(root)
	return root, nil
}

// comments holds the comment of each field, by "Type.Field".
type comments map[string]string

func fieldComments(dir string) (comments, error) {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	found := comments{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				found.add(spec)
			}
		}
	}
	return found, nil
}

func (c comments) add(spec *ast.TypeSpec) {
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return
	}
	for _, field := range structure.Fields.List {
		for _, name := range field.Names {
			c[spec.Name.Name+"."+name.Name] = new(doc.Package).Synopsis(field.Doc.Text())
		}
	}
}

// describe returns the schema of a type as the configuration's decoder reads it: no
// key is required, an unknown one is an error, and null leaves a key at its default.
func (c comments) describe(t reflect.Type) *schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case isDuration(t):
		return &schema{Types: orNull("string"), Pattern: durationPattern}
	case t.Kind() == reflect.Struct:
		s := &schema{Types: orNull("object"), Properties: map[string]*schema{}, AdditionalProperties: never()}
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				s.Properties[key] = c.describe(field.Type)
				s.Properties[key].Description = strings.Replace(c[t.Name()+"."+field.Name], field.Name, key, 1)
			}
		}
		return s
	case t.Kind() == reflect.Map:
		return &schema{Types: orNull("object"), AdditionalProperties: c.member(t.Elem())}
	case t.Kind() == reflect.Slice:
		return &schema{Types: orNull("array"), Items: c.member(t.Elem())}
	case t.Kind() == reflect.String:
		return &schema{Types: orNull("string")}
	case t.Kind() == reflect.Bool:
		return &schema{Types: orNull("boolean")}
	case reflect.Zero(t).CanInt():
		return &schema{Types: orNull("integer")}
	case reflect.Zero(t).CanFloat():
		return &schema{Types: orNull("number")}
	}
	panic("no schema for the type " + t.String())
}

// member describes a list's item or a map's value, which has no default to stand for.
func (c comments) member(t reflect.Type) *schema {
	s := c.describe(t)
	s.Type, s.Types = s.Types[0], nil
	return s
}

// isDuration is true for metav1.Duration, and for any other type that wraps a time.Duration.
func isDuration(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Type == reflect.TypeFor[time.Duration]()
}

func orNull(jsonType string) []string { return []string{jsonType, "null"} }

// never is the schema that nothing fits.
func never() *schema { return &schema{Not: &schema{}} }
