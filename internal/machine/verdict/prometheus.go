package verdict

import (
	"io"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// FindingMetric is the same in the agent's metrics, so that one alert serves both.
func FindingMetric(labels ...string) *prometheus.GaugeVec {
	return gauge("nodeslice_finding", "1 for each finding, while it stands.", append(labels, "check", "severity", "device"))
}

func gauge(name, help string, labels []string) *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

// WritePrometheus writes what node_exporter's textfile collector reads. Prometheus
// names the machine that it scrapes, so only several machines get a label of ours.
func (v Verdict) WritePrometheus(w io.Writer) error {
	var labels []string
	if len(v.Machines) > 1 {
		labels = []string{"machine"}
	}
	finding := FindingMetric(labels...)
	counts := gauge("nodeslice_check_findings", "Findings of each severity.", append(labels, "severity"))
	notRun := gauge("nodeslice_check_not_run", "1 for each check that could not look at everything.", append(labels, "check"))
	for _, m := range v.Machines {
		set := func(vec *prometheus.GaugeVec, value int, values ...string) {
			if labels != nil {
				values = append([]string{m.Name}, values...)
			}
			for i := range values {
				values[i] = strings.ToValidUTF8(values[i], "?")
			}
			vec.WithLabelValues(values...).Set(float64(value))
		}
		for _, f := range m.Findings {
			set(finding, 1, f.Check, string(f.Severity), f.Device)
		}
		for _, severity := range []schema.Severity{schema.Note, schema.Degraded, schema.Failed} {
			set(counts, m.Count(severity), string(severity))
		}
		for _, gap := range m.NotChecked {
			for _, check := range gap.Checks {
				set(notRun, 1, check)
			}
		}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(finding, counts, notRun)
	families, err := registry.Gather()
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return err
}
