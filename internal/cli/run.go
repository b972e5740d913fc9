package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/nodeslice/nodeslice/internal/agent"
	"github.com/nodeslice/nodeslice/internal/agent/resident"
	"github.com/nodeslice/nodeslice/internal/agent/state"
	"github.com/nodeslice/nodeslice/internal/cli/local"
	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/cluster/kube"
	"github.com/nodeslice/nodeslice/internal/cluster/publish"
	"github.com/nodeslice/nodeslice/internal/host/uevent"
	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/machine/featuresd"
	"github.com/nodeslice/nodeslice/internal/machine/probe"
	"github.com/nodeslice/nodeslice/source"
)

const minInterval = 100 * time.Millisecond

type runFlags struct {
	agent.Options
	cluster             shell.ClusterFlags
	mapping             mappingFlags
	root, listen        string
	logFormat, logLevel string
}

func (a *app) runCommand() *cobra.Command {
	f := runFlags{logFormat: "text", logLevel: "info"}
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the node agent, which keeps the cluster's view of this machine true",
		Long: `Run the node agent. It probes when the kernel announces new hardware, on SIGHUP
and at an interval. It keeps the NodeFeature and the ResourceSlices up to date,
follows the health of devices, and answers the kubelet for claims on them.

What it has published stays when it ends; unpublish removes that.`,
		Example: `  nodeslice run --listen :8080
  nodeslice run --only features.d    # beside nfd-worker, with no access to the API`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.root, "root", "", "`directory` that holds the machine's sys and proc (default /)")
	flags.DurationVar(&f.Interval, "interval", time.Minute, "time between probes when the kernel announces nothing")
	flags.StringVar(&f.listen, "listen", "", "`address` for /healthz, /readyz and /metrics, such as :8080 (default none)")
	flags.StringVar(&f.StateDir, "state-dir", state.DefaultDir, "`directory` for what must survive a restart; \"\" keeps nothing")
	flags.StringVar(&f.KubeletDir, "kubelet-dir", "/var/lib/kubelet", "the kubelet's root `directory`, at the same path as on the host; \"\" runs no plugin")
	flags.StringVar(&f.CDIDir, "cdi-dir", "/var/run/cdi", "`directory` in which the container runtime looks for CDI files")
	flags.StringVar(&f.FeaturesDir, "features-dir", "", "also keep a feature file for nfd-worker in this `directory` (with --only features.d, default "+featuresd.DefaultDir+")")
	flags.DurationVar(&f.FeaturesExpiry, "features-expiry", time.Hour, "how long the feature file holds unless it is renewed; 0 is for ever")
	flags.StringVar(&f.FieldManager, "field-manager", publish.DefaultFieldManager, "the agent's `name` in server-side apply")
	shell.ChoiceFlag(cmd, &f.Only, "only", "", "publish one kind", publish.NodeFeature, publish.ResourceSlice, local.FeatureFile)
	shell.ChoiceFlag(cmd, &f.logFormat, "log-format", "", "`format` of the log", "text", "json")
	shell.ChoiceFlag(cmd, &f.logLevel, "log-level", "", "the least `level` that is logged", "debug", "info", "warn", "error")
	f.cluster.Register(cmd)
	f.mapping.register(cmd)
	shell.NodeNameFlag(cmd, &f.Node)
	shell.NamespaceFlag(cmd, &f.Namespace)
	return cmd
}

func (a *app) run(ctx context.Context, f runFlags) error {
	// First, since until now a SIGHUP ends the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	// Only the agent has something to finish. Other commands end at once, also while they wait for input.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()

	opts, err := a.agentOptions(f)
	if err != nil {
		return err
	}
	klog.SetSlogLogger(opts.Log)
	running := agent.New(opts)
	if f.listen != "" {
		listener, err := net.Listen("tcp", f.listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		server := &http.Server{Handler: running.Handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
		defer server.Close()
		// If it fails, so does the liveness probe.
		go func() { _ = server.Serve(listener) }()
		opts.Log.Info("Listening", "address", listener.Addr().String())
	}

	noUevents := func(err error) {
		opts.Log.Warn("No uevents: new hardware is found only at the next interval", "err", err)
	}
	if err := uevent.Listen(ctx, running.HardwareChanged, noUevents); err != nil {
		noUevents(err)
	}
	go func() {
		for range hangups {
			running.HardwareChanged()
		}
	}()
	resident.Tune()
	opts.Log.Info("Starting", "node", opts.Node)
	return running.Run(ctx)
}

// agentOptions checks all that can be checked before the agent starts, since it
// ends for no error after that.
func (a *app) agentOptions(f runFlags) (opts agent.Options, err error) {
	opts = f.Options
	opts.Config, opts.Namespace, opts.PodUID = a.Config, shell.Namespace(f.Namespace), types.UID(os.Getenv("POD_UID"))
	switch {
	case f.Interval < minInterval:
		return opts, fmt.Errorf("--interval: want at least %v, not %v", minInterval, f.Interval)
	case f.KubeletDir != "" && !filepath.IsAbs(f.KubeletDir):
		return opts, errors.New("--kubelet-dir must be an absolute path, since the kubelet is told of sockets in it")
	case f.CDIDir == "":
		return opts, errors.New("--cdi-dir cannot be empty")
	}
	if err := local.CheckExpiry(f.FeaturesExpiry); err != nil {
		return opts, err
	}
	if opts.Node, err = shell.NodeName(f.Node); err != nil {
		return opts, err
	}
	if opts.Translator, err = a.translator(f.mapping, config.DefaultOffer()); err != nil {
		return opts, err
	}
	// --offer overrides a configuration on purpose.
	if f.mapping.offer == nil && (f.Only == "" || f.Only == publish.ResourceSlice) {
		if err := a.Config.Claims.CheckOffered(a.Config.Mapping.Offer); err != nil {
			return opts, err
		}
	}
	if opts.Sources, err = probe.Sources(a.Config.Probe); err != nil {
		return opts, err
	}
	if opts.Root, err = source.Open(f.root); err != nil {
		return opts, err
	}
	opts.Log = a.logger(f.logFormat, f.logLevel)

	if f.Only == local.FeatureFile {
		opts.Only, opts.FeaturesDir = "", cmp.Or(f.FeaturesDir, featuresd.DefaultDir)
		return opts, nil
	}
	warnings := slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn).Writer()
	client, err := kube.Connect(f.cluster.Kubeconfig, f.cluster.Context, warnings)
	if err != nil {
		return opts, err
	}
	opts.API = client.Config
	return opts, nil
}

func (a *app) logger(format, levelName string) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(levelName)) // the flag takes only names of levels
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(a.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.Stderr, options))
}
