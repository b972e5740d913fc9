// Imagebuild writes a container image that holds the given files and nothing
// else, as an OCI archive. It needs no daemon and no registry, and the same
// files give the same bytes.
//
//	imagebuild -o image.tar -name app:dev -arch amd64,arm64 -entrypoint app /bin/app=bin/{arch}/app
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	out := flag.String("o", "", "archive to write")
	name := flag.String("name", "", "name and tag of the image")
	archs := flag.String("arch", "amd64", "architectures, separated by commas; each replaces {arch} in the files")
	entrypoint := flag.String("entrypoint", "", "command, separated by spaces")
	flag.Parse()

	if err := build(*out, *name, strings.Split(*archs, ","), strings.Fields(*entrypoint), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "imagebuild:", err)
		os.Exit(2)
	}
}

func build(out, name string, archs, entrypoint, files []string) error {
	if out == "" || len(files) == 0 {
		return errors.New("need -o and at least one PATH-IN-IMAGE=FILE")
	}
	// containerd looks an image up by its full name, as the kubelet spells it.
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		return fmt.Errorf("-name %q: %w", name, err)
	}
	tagged, ok := named.(reference.Tagged)
	if !ok {
		return fmt.Errorf("-name %q: want a tag, not a digest", name)
	}

	var index v1.ImageIndex = empty.Index
	for _, arch := range archs {
		img, err := image(arch, entrypoint, files)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        img,
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	return writeArchive(out, index, map[string]string{
		"io.containerd.image.name":          tagged.String(),
		"org.opencontainers.image.ref.name": tagged.Tag(),
	})
}

func image(arch string, entrypoint, files []string) (v1.Image, error) {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, file := range files {
		target, source, ok := strings.Cut(file, "=")
		if !ok {
			return nil, fmt.Errorf("%q: want PATH-IN-IMAGE=FILE", file)
		}
		if err := addFile(w, strings.TrimPrefix(target, "/"), strings.ReplaceAll(source, "{arch}", arch)); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(buf.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}

	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		RootFS:       v1.RootFS{Type: "layers"},
		// A number, so that the kubelet can verify runAsNonRoot.
		Config: v1.Config{Entrypoint: entrypoint, User: "65534:65534", Env: []string{"PATH=/usr/local/bin:/bin"}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// writeArchive writes an OCI layout that holds index, packed as a tar file.
func writeArchive(out string, index v1.ImageIndex, annotations map[string]string) error {
	dir, err := os.MkdirTemp("", "imagebuild")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	top, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := top.AppendIndex(index, layout.WithAnnotations(annotations)); err != nil {
		return err
	}

	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return addFile(w, name, path.Join(dir, name))
	})
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	return os.WriteFile(out, buf.Bytes(), 0o644)
}

// addFile leaves out the source's owner, time and umask, which differ between builds.
func addFile(w *tar.Writer, name, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Size: int64(len(data)), Mode: 0o644}
	if info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}
