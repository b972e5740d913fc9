package shell

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/input/config"
)

const (
	nvidiaSMIFlag = "nvidia-smi"
	kernelLogFlag = "kernel-log"
)

// NVIDIAFlags adds --nvidia-smi and --kernel-log, which override their keys in the
// configuration when it is loaded.
func NVIDIAFlags(cmd *cobra.Command) {
	cmd.Flags().String(nvidiaSMIFlag, "", "ask nvidia-smi about NVIDIA GPUs: run, or a `file` that nvidia-smi -q -x wrote")
	cmd.Flags().String(kernelLogFlag, "", "find NVIDIA's Xids in /dev/kmsg, or in a `file` as dmesg or journalctl prints it")
}

func applyNVIDIAFlags(cmd *cobra.Command, c *config.Probe) {
	for name, key := range map[string]*string{nvidiaSMIFlag: &c.NVIDIASMI, kernelLogFlag: &c.KernelLog} {
		if cmd.Flags().Changed(name) {
			*key = cmd.Flags().Lookup(name).Value.String()
			if *key == "-" {
				*key = os.Stdin.Name()
			}
		}
	}
}
