package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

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
	helper  *kubeletplugin.Helper
	sockets sockets
	broke   func()
	failure atomic.Pointer[error]
}

// Serve registers the plugin with the kubelet whose root directory is dir. With
// a pod UID, it uses sockets of its own, beside those of the agent it replaces.
// If serving breaks, broke is called, and Err says why.
func (p *Plugin) Serve(ctx context.Context, cfg *rest.Config, dir string, podUID types.UID, broke func()) (*Server, error) {
	client, err := newClaimClient(cfg)
	if err != nil {
		return nil, err
	}
	s := &Server{Plugin: p, broke: broke}
	if s.sockets, err = newSockets(dir, p.opts.Driver, podUID); err != nil {
		return nil, err
	}
	if err := cmp.Or(os.MkdirAll(s.sockets.registryDir, 0o750), os.MkdirAll(s.sockets.dataDir, 0o750)); err != nil {
		return nil, err
	}
	s.RemoveDeadSockets()

	// The library's option RollingUpdate would choose the names. It also makes two
	// agents take turns, which they need not: a call only replaces one claim's file.
	s.helper, err = kubeletplugin.Start(ctx, s,
		kubeletplugin.DriverName(p.opts.Driver),
		kubeletplugin.NodeName(p.opts.Node),
		kubeletplugin.KubeClient(client),
		kubeletplugin.RegistrarDirectoryPath(s.sockets.registryDir),
		kubeletplugin.RegistrarSocketFilename(filepath.Base(s.sockets.registration())),
		kubeletplugin.PluginDataDirectoryPath(s.sockets.dataDir),
		kubeletplugin.PluginSocket(filepath.Base(s.sockets.service())),
	)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Stop waits for calls in progress and removes the sockets.
func (s *Server) Stop() { s.helper.Stop() }

// Shared reports whether another agent can serve at the same time.
func (s *Server) Shared() bool { return s.sockets.suffix != "" }

// RemoveDeadSockets removes the sockets that killed agents have left.
func (s *Server) RemoveDeadSockets() { s.sockets.removeDead() }

// Err returns why the kubelet can no longer reach this server, or nil.
func (s *Server) Err() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	for _, path := range []string{s.sockets.registration(), s.sockets.service()} {
		if _, err := os.Lstat(path); err != nil {
			return fmt.Errorf("a socket was deleted: %w", err)
		}
	}
	return nil
}

// HandleError implements kubeletplugin.DRAPlugin.
func (s *Server) HandleError(ctx context.Context, err error, msg string) {
	if errors.Is(err, kubeletplugin.ErrRecoverable) {
		klog.FromContext(ctx).Error(err, msg)
		return
	}
	s.failure.Store(new(fmt.Errorf("%s: %w", msg, err)))
	s.broke()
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
