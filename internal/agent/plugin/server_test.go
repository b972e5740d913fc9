package plugin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
)

func TestSocketsFitInALongKubeletDirectory(t *testing.T) {
	// t.TempDir is longer than any kubelet's directory.
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	dir = filepath.Join(dir, strings.Repeat("k", max(1, len("/var/snap/microk8s/common/var/lib/kubelet")-len(dir)-1)))

	machine, err := sysfs.Open(machinetest.Dir(t, "small-vm"))
	if err != nil {
		t.Fatal(err)
	}
	p := New(Options{Driver: "hw.nodeslice.dev", Node: "n", Machine: machine})
	server, err := p.Serve(t.Context(), &rest.Config{}, dir, "6f1c2f0e-5b7a-4c1d-9e3f-0a1b2c3d4e5f", func() {})
	if err != nil {
		t.Fatal(err)
	}
	server.Stop()
}
