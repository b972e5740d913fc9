package smi

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func document(elements string) string {
	return `<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">
<nvidia_smi_log>
	<gpu id="00000000:3B:00.0">` + elements + `</gpu>
</nvidia_smi_log>
`
}

const memory = "<fb_memory_usage><total>81559 MiB</total></fb_memory_usage>"

func gpuCases() map[string]GPU {
	migDevice := func(id string) string {
		return "<mig_device><gpu_instance_id>" + id + "</gpu_instance_id><fb_memory_usage><total>9984 MiB</total></fb_memory_usage></mig_device>"
	}
	fabric := func(uuid, health string) string {
		return "<fabric><state>Completed</state><status>Success</status><cliqueId>7</cliqueId><clusterUuid>" + uuid + "</clusterUuid><health>" + health + "</health></fabric>"
	}
	return map[string]GPU{
		"<mig_mode><current_mig>Enabled</current_mig></mig_mode><mig_devices>" + migDevice("1") + migDevice("2") + migDevice("1") + "</mig_devices>" + memory: {
			HasMIG: true, MIGEnabled: true, MIGInstances: 2, MemoryBytes: 81559 << 20,
		},
		"<mig_mode><current_mig>N/A</current_mig></mig_mode><mig_devices>None</mig_devices><remapped_rows>N/A</remapped_rows><fb_memory_usage><total>Insufficient Permissions</total></fb_memory_usage>": {},

		"<product_architecture>Ada Lovelace</product_architecture>": {Architecture: "ada-lovelace"},

		"<ecc_errors><volatile><sram_uncorrectable_parity>1</sram_uncorrectable_parity><dram_correctable>50</dram_correctable><dram_uncorrectable>2</dram_uncorrectable></volatile></ecc_errors>": {Uncorrectable: 3},

		"<ecc_errors><volatile><single_bit><total>9</total></single_bit><double_bit><l2_cache>4</l2_cache><total>4</total></double_bit></volatile></ecc_errors>": {Uncorrectable: 4},

		"<ecc_errors><aggregate><dram_uncorrectable>2</dram_uncorrectable></aggregate></ecc_errors>":                                       {},
		"<ecc_errors><aggregate><sram_threshold_exceeded>Yes</sram_threshold_exceeded></aggregate></ecc_errors>":                           {Unrepairable: true},
		"<remapped_rows><remapped_row_pending>Yes</remapped_row_pending><remapped_row_failure>Yes</remapped_row_failure></remapped_rows>":  {RepairPending: true, RemapFailed: true},
		"<retired_pages><pending_retirement>Yes</pending_retirement></retired_pages>":                                                      {RepairPending: true},
		"<gpu_recovery_action>Drain and Reset</gpu_recovery_action>":                                                                       {RecoveryAction: "Drain and Reset"},
		"<gpu_reset_status><reset_required>Yes</reset_required></gpu_reset_status>":                                                        {RecoveryAction: "Reset"},
		"<gpu_recovery_action>None</gpu_recovery_action><processes><process_name>a & <gpu_recovery_action>\x01</process_name></processes>": {},

		fabric("00000000-0000-0000-0000-000000000000", "<summary>N/A</summary>"): {Fabric: Fabric{State: "Completed", Status: "Success"}},
		fabric("0000000A-0000-0000-0000-000000000000", "<bandwidth>Degraded</bandwidth>"): {
			Fabric: Fabric{State: "Completed", Status: "Success", Clique: "0000000a-0000-0000-0000-000000000000.7", Reduced: true},
		},
	}
}

func TestParse(t *testing.T) {
	for elements, want := range gpuCases() {
		want.Address = "0000:3b:00.0"
		if report, err := Parse([]byte(document(elements))); err != nil || !reflect.DeepEqual(report.GPUs, []GPU{want}) {
			t.Errorf("%s: got %+v, %v; want %+v", elements, report.GPUs, err, want)
		}
	}
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	clean := document(memory)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	for _, saved := range []string{utf16, "\ufeff" + clean, "$ nvidia-smi -q -x\n" + clean + "$ ", document("") + clean} {
		if report, err := Parse([]byte(saved)); err != nil || len(report.GPUs) != 1 || report.GPUs[0].MemoryBytes != 81559<<20 {
			t.Errorf("%q: got %+v, %v", saved, report.GPUs, err)
		}
	}
}

func TestLostGPUs(t *testing.T) {
	const unable = "Unable to determine the device handle for GPU"
	lost := []string{"0000:af:00.0"}
	for output, want := range map[string][]string{
		unable + " 0000:AF:00.0: GPU is lost.  Reboot the system to recover this GPU\n":                    lost,
		unable + "0000:AF:00.0: Unknown Error\n" + document(memory):                                        lost,
		strings.Replace(document(memory), "</gpu>", "</gpu>\n"+unable+"3: 0000:AF:00.0: Unknown Error", 1): lost,
		unable + "0000:AF:00.0: Insufficient Permissions\n" + document(memory):                             nil,
		unable + "0000:AF:00.0: Unknown Error\n" + document("") + document(memory):                         nil,
		document("<processes>\n" + unable + "0000:AF:00.0: Unknown Error</processes>"):                     nil,
	} {
		report, err := Parse([]byte(output))
		if err != nil || !reflect.DeepEqual(report.Lost, want) {
			t.Errorf("%q: got %v, %v; want %v", output, report.Lost, err, want)
		}
		if kept, err := Parse([]byte(report.WithoutIdentifiers())); err != nil || !reflect.DeepEqual(kept, report) {
			t.Errorf("%q: a snapshot gives %+v, %v; want %+v", output, kept, err, report)
		}
	}
}

func TestBadReports(t *testing.T) {
	for content, want := range map[string]string{
		"\n":                                      "empty",
		"NVIDIA-SMI has failed.\n":                `starts with "NVIDIA-SMI has failed."`,
		document(memory)[:150]:                    "cut short",
		document("<a></b>"):                       "damaged",
		strings.Repeat(" ", MaxBytes+1):           "16 MiB",
		"<nvidia_smi_log><gpu/></nvidia_smi_log>": "no PCI address",
	} {
		if _, err := Parse([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWithoutIdentifiers(t *testing.T) {
	report, err := Parse([]byte(document(memory + "<serial>secret</serial><pdi>secret</pdi><platformInfo><chassis_serial_number>secret</chassis_serial_number>" +
		"<gpu_fabric_guid>secret</gpu_fabric_guid></platformInfo><processes><process_name>secret</process_name></processes>")))
	if err != nil {
		t.Fatal(err)
	}
	if got := report.WithoutIdentifiers(); strings.Contains(got, "secret") || !strings.Contains(got, memory) {
		t.Errorf("got %s", got)
	}
}

func TestRun(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	run := func(ctx context.Context, script string) (Report, error) {
		t.Helper()
		if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
		return Run(ctx)
	}
	if report, err := run(t.Context(), `test "$*" = "-q -x" && echo '`+document(memory)+"'; exit 15"); err != nil || len(report.GPUs) != 1 {
		t.Errorf("with a report and a bad exit status: got %+v, %v", report, err)
	}
	if _, err := run(t.Context(), "echo No driver.; exit 9"); err == nil || err.Error() != `nvidia-smi: exit status 9: "No driver."` {
		t.Errorf("without a driver: got %v", err)
	}
	late := errors.New("too late")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, late)
	defer cancel()
	if _, err := run(ctx, "exec sleep 600"); !errors.Is(err, late) {
		t.Errorf("when it hangs: got %v", err)
	}
}

func FuzzReport(f *testing.F) {
	for elements := range gpuCases() {
		f.Add([]byte(document(elements)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		report, err := Parse(data)
		if err != nil {
			return
		}
		// What a snapshot keeps must read the same.
		if again, err := Parse([]byte(report.WithoutIdentifiers())); err != nil || !reflect.DeepEqual(again.GPUs, report.GPUs) {
			t.Errorf("got %+v, %v; want %+v", again.GPUs, err, report.GPUs)
		}
	})
}
