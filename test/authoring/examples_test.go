package authoring

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodeslice/nodeslice/internal/machinetest"
	"github.com/nodeslice/nodeslice/test/rig"
)

// block is a fenced block of a Markdown page.
type block struct{ language, text string }

func blocks(page string) (all []block) {
	for _, match := range regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$").FindAllStringSubmatch(page, -1) {
		all = append(all, block{match[2], strings.ReplaceAll("\n"+match[3], "\n"+match[1], "\n")[1:]})
	}
	return all
}

// examples returns, by file, the YAML in manifests/ and in the blocks and
// here-documents of README.md and docs/. Helm's templates are not yet YAML.
func examples(t *testing.T) map[string]string {
	hereDocument := regexp.MustCompile(`(?ms)<<-? ?'?[A-Z]+'?[^\n]*\n(.*?)^[A-Z]+$`)
	all := map[string]string{}
	root := os.DirFS(rig.Root())
	rig.Check(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch top, _, _ := strings.Cut(name, "/"); {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (top != "docs" && top != "manifests" || entry.Name() == "templates"):
			return fs.SkipDir
		case top == "manifests" && filepath.Ext(name) == ".yaml":
			all[name] = read(t, filepath.Join(rig.Root(), name))
		case filepath.Ext(name) == ".md":
			for _, b := range blocks(read(t, filepath.Join(rig.Root(), name))) {
				for _, here := range hereDocument.FindAllStringSubmatch(b.text, -1) {
					all[name] += here[1] + "---\n"
				}
				if b.language == "yaml" {
					all[name] += b.text + "---\n"
				}
			}
		}
		return nil
	}))
	return all
}

// only returns the documents of some kinds.
func only(text, kinds string) (kept string) {
	kind := regexp.MustCompile(`(?m)^kind: (` + kinds + `)\s*$`)
	for _, document := range regexp.MustCompile(`(?m)^---$`).Split(text, -1) {
		if kind.MatchString(document) {
			kept += document + "\n---\n"
		}
	}
	return kept
}

// Each example rule must lint clean and match the test's GPU server, each claim must
// fit on it, and an API server must take them all.
func TestExamples(t *testing.T) {
	machinetest.UseNames(t)
	binary, machine := rig.Nodeslice(t), machinetest.Dir(t, "gpu-server")
	c := rig.StartWith(t, rig.Options{Flags: []string{"--runtime-config=resource.k8s.io/v1beta1=true,resource.k8s.io/v1beta2=true"}})
	ran := 0
	for file, text := range examples(t) {
		run := func(input string, args ...string) string {
			result := rig.Run(t, input, binary, append(args, "--root", machine, "--node-name", "gpu-1")...)
			if ran++; result.Status != 0 {
				t.Errorf("%s: %q:\n%s%s", file, args, result.Stdout, result.Stderr)
			}
			return result.Stdout
		}
		rules, claims := only(text, "NodeFeatureRule|NodeFeatureGroup"), only(text, "ResourceClaim|ResourceClaimTemplate")
		if rules != "" {
			run(rules, "rule", "lint", "--strict", "-r", "-")
			if report := run(rules, "rule", "test", "-r", "-"); !strings.Contains("\n"+report, "\nmatch ") || strings.Contains(report, "FAILS") {
				t.Errorf("%s: no rule matches, or one fails:\n%s", file, report)
			}
		}
		// The tutorial's claim needs the class that its commands make.
		if claims != "" && file != "docs/tutorial.md" {
			claims += only(text, "DeviceClass|DeviceTaintRule")
			run(claims, "claim", "test", "-c", "-")
		}
		// Two pages may use one name, and a claim's spec cannot change.
		if err := c.TryApply(t, rules+claims); err != nil && !strings.Contains(err.Error(), "immutable") {
			t.Errorf("%s: %v", file, err)
		}
	}
	if t.Logf("%d runs", ran); ran < 9 {
		t.Error("the examples were not found")
	}
}

func TestReadmeOutput(t *testing.T) {
	machinetest.UseNames(t)
	tree := rig.Run(t, "", rig.Nodeslice(t), "probe", "-o", "tree", "--root", machinetest.Dir(t, "gpu-server")).Stdout
	if !slices.Contains(blocks(read(t, filepath.Join(rig.Root(), "README.md"))), block{"console", "$ nodeslice probe -o tree\n" + tree}) {
		t.Errorf("the README does not show:\n%s", tree)
	}
}

func TestExpectationsExample(t *testing.T) {
	all := blocks(read(t, filepath.Join(rig.Root(), "docs/rules.md")))
	example := all[slices.IndexFunc(all, func(b block) bool { return strings.HasPrefix(b.text, "version:") })]
	result := rig.Run(t, example.text, rig.Nodeslice(t), "rule", "test", "-r", filepath.Join(rig.Root(), "manifests/examples"),
		"--root", machinetest.Dir(t, "gpu-server"), "--node-name", "gpu-1", "--expect", "-")
	if result.Status != 0 {
		t.Error(result.Stdout, result.Stderr)
	}
}

// The tutorial's shell blocks run as they stand, and each text block must be in the
// output of the block before it.
func TestTutorial(t *testing.T) {
	machinetest.UseNames(t)
	// The page probes the machine that it is on.
	prelude := `nodeslice() { if [ "$1" = probe ]; then "$BINARY" "$@" --root "$MACHINE"; else "$BINARY" "$@"; fi; }` + "\n"
	env := append(os.Environ(), "BINARY="+rig.Nodeslice(t), "MACHINE="+machinetest.Dir(t, "gpu-server"))
	dir, output, compared := t.TempDir(), "", 0
	for _, b := range blocks(read(t, filepath.Join(rig.Root(), "docs/tutorial.md"))) {
		if b.language == "text" {
			if compared++; !strings.Contains(output, b.text) {
				t.Errorf("the page has:\n%s\nthe output is:\n%s", b.text, output)
			}
			continue
		}
		shell := exec.CommandContext(t.Context(), "sh", "-e", "-c", prelude+b.text)
		shell.Dir, shell.Env = dir, env
		printed, err := shell.CombinedOutput()
		if output = string(printed); err != nil {
			t.Fatalf("%s: %v\n%s", b.text, err, output)
		}
	}
	if compared == 0 {
		t.Error("no output was compared")
	}
}
