package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"k8s.io/apimachinery/pkg/types"
	cdi "tags.cncf.io/container-device-interface/specs-go"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

// cdiVersion is the first that lets a name start with a digit, as a UID can.
const cdiVersion = "0.5.0"

// spec is one claim's CDI file.
type spec struct {
	cdi.Spec
	claim types.UID
	file  string
}

func newSpec(driver string, claim types.UID) *spec {
	return &spec{
		Spec:  cdi.Spec{Version: cdiVersion, Kind: driver + "/device"},
		claim: claim,
		file:  driver + "-" + url.PathEscape(string(claim)) + ".json",
	}
}

// add grants access to a device and returns its CDI id. The runtime looks each
// node up on the host, so the agent needs no /dev.
func (s *spec) add(d Device) (string, error) {
	if d.Stale {
		return "", fmt.Errorf("device %s cannot be read at the moment, so its device nodes are not known", d.Name)
	}
	edits := cdi.ContainerEdits{Env: environment(d)}
	for node := range strings.FieldsFuncSeq(d.Elements[schema.ElemDeviceNodes], func(r rune) bool { return r == ',' }) {
		if !strings.HasPrefix(node, "/dev/") || path.Clean(node) != node {
			return "", fmt.Errorf("device %s has the device node %q, which is not under /dev", d.Name, node)
		}
		edits.DeviceNodes = append(edits.DeviceNodes, &cdi.DeviceNode{Path: node, Permissions: "rw"})
	}
	if d.Feature == schema.Accelerator && d.Elements[schema.ElemDriver] == "" && len(edits.DeviceNodes) == 0 {
		// The kubelet tries again, so the pod starts once a driver has loaded.
		return "", fmt.Errorf("device %s has no device node, because no kernel driver is bound to it", d.Name)
	}
	// A runtime caches by name, so no two claims may use the same one.
	name := string(s.claim) + "-" + d.Name
	if !slices.ContainsFunc(s.Devices, func(other cdi.Device) bool { return other.Name == name }) {
		s.Devices = append(s.Devices, cdi.Device{Name: name, ContainerEdits: edits})
	}
	return s.Kind + "=" + name, nil
}

// environment names the device. Each device has variables of its own, because
// a list shared by several would be overwritten by the container's next claim.
func environment(d Device) []string {
	prefix := "NODESLICE_" + strings.ToUpper(strings.ReplaceAll(d.Name, "-", "_"))
	env := []string{prefix + "=" + d.Name}
	for _, element := range []string{schema.ElemAddress, schema.ElemName, schema.ElemUUID, schema.ElemNUMANode, schema.ElemDeviceNodes} {
		if value := d.Elements[element]; value != "" {
			env = append(env, prefix+"_"+strings.ToUpper(element)+"="+text.Printable(value))
		}
	}
	return env
}

func (s *spec) write(dir string) error {
	if len(s.Devices) == 0 {
		return nil
	}
	data, err := json.MarshalIndent(s.Spec, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("writing the CDI file: %w", err)
	}
	if err := renameio.WriteFile(filepath.Join(dir, s.file), append(data, '\n'), 0o644, renameio.WithTempDir(dir)); err != nil {
		return fmt.Errorf("writing the CDI file: %w", err)
	}
	return nil
}

func (s *spec) remove(dir string) error {
	name := filepath.Join(dir, s.file)
	// On a read-only file system, even removing nothing can fail.
	if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Remove(name)
}
