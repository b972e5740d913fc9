package plugin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	resourcev1 "k8s.io/client-go/kubernetes/typed/resource/v1"
	resourcev1beta1 "k8s.io/client-go/kubernetes/typed/resource/v1beta1"
	resourcev1beta2 "k8s.io/client-go/kubernetes/typed/resource/v1beta2"
	"k8s.io/client-go/rest"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
	"k8s.io/klog/v2"
)

// Server serves a Plugin on the kubelet's sockets.
type Server struct {
	*Plugin
	helper *kubeletplugin.Helper
	failed func(error)
}

// Serve registers the plugin with the kubelet whose root directory is dir. With
// a pod UID, it uses sockets of its own, beside those of the agent it replaces.
// If serving breaks, failed is called, and the server is of no further use.
func (p *Plugin) Serve(ctx context.Context, cfg *rest.Config, dir string, podUID types.UID, failed func(error)) (*Server, error) {
	client, err := newClaimClient(cfg)
	if err != nil {
		return nil, err
	}
	registry, data := filepath.Join(dir, "plugins_registry"), filepath.Join(dir, "plugins", p.opts.Driver)
	if err := errors.Join(os.MkdirAll(registry, 0o750), os.MkdirAll(data, 0o750)); err != nil {
		return nil, err
	}
	removeDeadSockets(filepath.Join(registry, p.opts.Driver+"-*reg.sock"))
	removeDeadSockets(filepath.Join(data, "dra*.sock"))

	// A socket's path holds 107 bytes, too few for a whole UID in the kubelet
	// directory of MicroK8s, say. Its end is random enough for one node.
	podUID = podUID[max(0, len(podUID)-8):]
	s := &Server{Plugin: p, failed: failed}
	s.helper, err = kubeletplugin.Start(ctx, s,
		kubeletplugin.DriverName(p.opts.Driver),
		kubeletplugin.NodeName(p.opts.Node),
		kubeletplugin.KubeClient(client),
		kubeletplugin.RegistrarDirectoryPath(registry),
		kubeletplugin.PluginDataDirectoryPath(data),
		kubeletplugin.RollingUpdate(podUID),
	)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Stop waits for calls in progress and removes the sockets.
func (s *Server) Stop() { s.helper.Stop() }

// HandleError implements kubeletplugin.DRAPlugin.
func (s *Server) HandleError(ctx context.Context, err error, msg string) {
	if errors.Is(err, kubeletplugin.ErrRecoverable) {
		klog.FromContext(ctx).Error(err, msg)
		return
	}
	s.failed(fmt.Errorf("%s: %w", msg, err))
}

// removeDeadSockets tidies up after killed agents, whose sockets the kubelet
// would try to register for ever. It does its best: they harm nothing else.
func removeDeadSockets(pattern string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		conn, err := net.Dial("unix", path)
		if err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
}

// claimClient is the part of a clientset that the helper reads claims with. A
// whole one would link a client for every Kubernetes API into the binary.
type claimClient struct {
	kubernetes.Interface
	v1      *resourcev1.ResourceV1Client
	v1beta1 *resourcev1beta1.ResourceV1beta1Client
	v1beta2 *resourcev1beta2.ResourceV1beta2Client
}

func newClaimClient(cfg *rest.Config) (claimClient, error) {
	v1, err1 := resourcev1.NewForConfig(cfg)
	v1beta1, err2 := resourcev1beta1.NewForConfig(cfg)
	v1beta2, err3 := resourcev1beta2.NewForConfig(cfg)
	return claimClient{v1: v1, v1beta1: v1beta1, v1beta2: v1beta2}, errors.Join(err1, err2, err3)
}

func (c claimClient) ResourceV1() resourcev1.ResourceV1Interface { return c.v1 }

func (c claimClient) ResourceV1beta1() resourcev1beta1.ResourceV1beta1Interface { return c.v1beta1 }

func (c claimClient) ResourceV1beta2() resourcev1beta2.ResourceV1beta2Interface { return c.v1beta2 }
