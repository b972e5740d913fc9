package plugin

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"

	"github.com/nodeslice/nodeslice/internal/text"
)

const (
	// maxSocketPath is the longest path that a socket can be bound to on Linux.
	maxSocketPath = 107
	// uidLength is how much of a pod's UID goes into a name. That is enough for one node.
	uidLength = 8
)

// sockets says where the plugin's two sockets are. The helper library's own names
// can be too long to bind, so they are chosen here.
type sockets struct {
	driver string
	// name stands for the driver in paths. It is the driver's name if that fits.
	name                 string
	registryDir, dataDir string
	// suffix is "-" and the end of the pod's UID, or empty.
	suffix string
}

func newSockets(kubeletDir, driver string, podUID types.UID) (sockets, error) {
	s := sockets{driver: driver, name: driver, registryDir: filepath.Join(kubeletDir, "plugins_registry")}
	if podUID != "" {
		s.suffix = "-" + string(podUID[max(0, len(podUID)-uidLength):])
	}
	// The registration socket's path is the longer of the two. The name has room for a
	// suffix even without one, so that every agent on the node comes to the same name.
	room := maxSocketPath - len(s.registryDir+"/"+"-"+"-reg.sock") - uidLength
	if len(driver) > room && room >= len("a-01234567") {
		s.name = text.WithHash(driver, "-", driver, room)
	}
	if len(s.registration()) > maxSocketPath {
		return s, fmt.Errorf("the kubelet directory %s is too long: a socket's path holds at most %d bytes", kubeletDir, maxSocketPath)
	}
	s.dataDir = filepath.Join(kubeletDir, "plugins", s.name)
	return s, nil
}

// registration is the socket that the kubelet finds the plugin by.
func (s sockets) registration() string {
	return filepath.Join(s.registryDir, s.name+s.suffix+"-reg.sock")
}

// service is the socket on which the kubelet prepares claims.
func (s sockets) service() string { return filepath.Join(s.dataDir, "dra"+s.suffix+".sock") }

// removeDead removes the sockets of killed agents, which the kubelet would try to
// register for ever. It ignores errors, because they harm nothing else.
func (s sockets) removeDead() {
	for _, name := range []string{s.name, s.driver} {
		dataDir := filepath.Join(filepath.Dir(s.dataDir), name)
		for _, suffix := range between(dataDir, "dra", ".sock") {
			if uid, ok := strings.CutPrefix(suffix, "-"); ok {
				// Earlier releases let the library choose, and its name may be only a hash.
				removeIfDead(filepath.Join(s.registryDir, kubeletplugin.RollingUpdateRegistrarSocketFile(s.registryDir, s.driver, types.UID(uid))))
			}
			removeIfDead(filepath.Join(dataDir, "dra"+suffix+".sock"))
		}
		for _, middle := range between(s.registryDir, name+"-", "reg.sock") {
			removeIfDead(filepath.Join(s.registryDir, name+"-"+middle+"reg.sock"))
		}
	}
}

// between returns the middles of the names in dir that have a prefix and a suffix.
func between(dir, prefix, suffix string) (middles []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		rest, hasPrefix := strings.CutPrefix(entry.Name(), prefix)
		middle, hasSuffix := strings.CutSuffix(rest, suffix)
		if hasPrefix && hasSuffix {
			middles = append(middles, middle)
		}
	}
	return middles
}

func removeIfDead(path string) {
	conn, err := net.Dial("unix", path)
	if err == nil {
		conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path)
	}
}
