package render_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/machine/probe"
	"github.com/nodeslice/nodeslice/internal/machine/render"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/source"
)

func features(t *testing.T, name string) nfd.Features {
	root, err := source.Open(machinetest.Dir(t, name))
	if err != nil {
		t.Fatal(err)
	}
	sources, err := probe.Sources(config.Probe{All: true})
	if err != nil {
		t.Fatal(err)
	}
	return probe.Assemble(probe.Run(t.Context(), root, sources)).Features
}

func TestFitsEightyColumnsWithOrWithoutColor(t *testing.T) {
	machinetest.UseNames(t)
	colors := regexp.MustCompile("\x1b\\[[0-9]+m")
	for _, name := range machinetest.Names() {
		f := features(t, name)
		plain, colored := render.Screen{Width: 80}, render.Screen{Width: 80, Color: true}
		out, painted := plain.Table(f)+plain.Tree(f), colored.Table(f)+colored.Tree(f)
		if painted == out || colors.ReplaceAllString(painted, "") != out {
			t.Errorf("%s: colour is missing, or changes the text:\n%s", name, painted)
		}
		for line := range strings.SplitSeq(out, "\n") {
			if utf8.RuneCountInString(line) > 80 {
				t.Errorf("%s: too long: %s", name, line)
			}
		}
	}
}

func TestNoElementCanEmitAnEscape(t *testing.T) {
	for _, name := range machinetest.Names() {
		f := features(t, name)
		spoil := func(elements map[string]string) {
			for element := range elements {
				elements[element] += "\x1b[2J\u009b\r"
			}
		}
		for _, set := range f.Attributes {
			spoil(set.Elements)
		}
		for _, set := range f.Instances {
			for _, instance := range set.Elements {
				spoil(instance.Attributes)
			}
		}
		if out := (render.Screen{}).Table(f) + (render.Screen{}).Tree(f); strings.ContainsAny(out, "\x1b\u009b\r") {
			t.Errorf("%s: an escape got through: %q", name, out)
		}
	}
}
