package compat

import (
	"archive/zip"
	"bytes"
	"go/token"
	"go/types"
	"io/fs"
	"path"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"

	"github.com/nodeslice/nodeslice/test/rig"
)

const module = "github.com/nodeslice/nodeslice"

// exportAPI returns a zip archive with the export data of each package under source/.
func exportAPI(t *testing.T, checkout string) []byte {
	loaded, err := packages.Load(&packages.Config{Dir: checkout, Mode: packages.NeedName | packages.NeedTypes}, "./source/...")
	if rig.Check(t, err); packages.PrintErrors(loaded) > 0 {
		t.Fatal("source/ does not compile")
	}
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, pkg := range loaded {
		if !strings.Contains(pkg.PkgPath, "/internal/") {
			file, err := archive.Create(pkg.PkgPath + ".x")
			rig.Check(t, err)
			// Without a file set, the data has no paths of this machine.
			rig.Check(t, gcexportdata.Write(file, nil, pkg.Types))
		}
	}
	rig.Check(t, archive.Close())
	return data.Bytes()
}

// importAPI reads what exportAPI wrote, and returns the packages that a user's code
// can reach. source has aliases of internal types, so those are among them.
func importAPI(t *testing.T, data []byte) *apidiff.Module {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	rig.Check(t, err)
	reached := map[string]*types.Package{}
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		rig.Check(t, err)
		_, err = gcexportdata.Read(bytes.NewReader(content), token.NewFileSet(), reached, strings.TrimSuffix(file.Name, ".x"))
		rig.Check(t, err)
	}
	api := &apidiff.Module{Path: module}
	for importPath, pkg := range reached {
		// A user cannot tell which directory an internal package is in, but apidiff can.
		if strings.HasPrefix(importPath, module+"/internal/") {
			move(pkg, path.Join(module, "internal", pkg.Name()))
		}
		if strings.HasPrefix(importPath, module+"/") {
			api.Packages = append(api.Packages, pkg)
		}
	}
	return api
}

// move changes a package's import path in place, since its types point to it.
func move(pkg *types.Package, importPath string) {
	scope := pkg.Scope()
	*pkg = *types.NewPackage(importPath, pkg.Name())
	for _, name := range scope.Names() {
		pkg.Scope().Insert(scope.Lookup(name))
	}
}

func lostAPI(t *testing.T, w workspace) (losses []string) {
	report := apidiff.ModuleChanges(importAPI(t, read(t, w.path(apiFile))), importAPI(t, exportAPI(t, rig.Root())))
	for _, change := range report.Changes {
		if !change.Compatible {
			losses = append(losses, change.Message)
		}
	}
	return losses
}
