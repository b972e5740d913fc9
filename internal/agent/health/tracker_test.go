package health

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/schema"
)

const first, card, last = "0000:01:00.0", "0000:02:00.0", "0000:03:00.0"

// moment is one probe of a machine with three NICs, of which the middle one,
// card, is as described.
type moment struct {
	second       int
	shows        string // the probe's own "health reason"
	fatal, ras   uint64
	unreadable   bool // the counter
	unresponsive bool
	blind        bool     // no signals at all
	absent       []string // the features that lack it
	offBus       bool
	want         string // its status in hw.nic; "" if it is not published
}

func (m moment) probe() (nfd.Features, Signals) {
	features := *nfd.NewFeatures()
	for _, feature := range []string{schema.NIC, schema.PCI} {
		var list []nfd.InstanceFeature
		for _, address := range []string{first, card, last} {
			elements := map[string]string{"address": address, "health": "ok"}
			if address == card && m.shows != "" {
				elements["health"], elements["health_reason"], _ = strings.Cut(m.shows, " ")
			}
			if address != card || !m.offBus && !slices.Contains(m.absent, feature) {
				list = append(list, nfd.InstanceFeature{Attributes: elements})
			}
		}
		features.Instances[feature] = nfd.NewInstanceFeatures(list...)
	}
	if m.blind {
		return features, Signals{}
	}
	signal := Signal{Asked: true, Unresponsive: m.unresponsive}
	if !m.unreadable {
		signal.Counters = map[string]Counter{"aer_dev_fatal": {schema.CheckAERFatal, m.fatal}, "ras/umc_err_count": {schema.CheckRAS, m.ras}}
	}
	return features, Signals{Bus: map[string]bool{first: true, card: !m.offBus, last: true}, Devices: map[string]Signal{card: signal}}
}

func at(second int) time.Time { return time.Date(2030, 1, 1, 0, 0, second, 0, time.UTC) }

// play runs a history. The records go through JSON at each step, as they would
// if the agent restarted there.
func play(t *testing.T, cfg config.Agent, history []moment) Records {
	t.Helper()
	rs := Records{}
	for _, m := range history {
		probed, signals := m.probe()
		untouched := probed.DeepCopy()
		rs.Update(probed, signals, at(m.second), cfg)
		features := rs.Apply(probed)
		if diff := cmp.Diff(*untouched, probed); diff != "" {
			t.Fatalf("second %d: the probe's features were changed: %s", m.second, diff)
		}
		got := ""
		if nics := features.Instances[schema.NIC].Elements; len(nics) == 3 && nics[1].Attributes["address"] == card {
			got = Status{nics[1].Attributes["health"], nics[1].Attributes["health_reason"]}.String()
		} else if len(nics) != 2 {
			t.Fatalf("second %d: the NICs are %v", m.second, nics)
		}
		if got != m.want {
			t.Fatalf("second %d: got %q, want %q", m.second, got, m.want)
		}
		data, _ := json.Marshal(rs)
		rs = Records{}
		if err := json.Unmarshal(data, &rs); err != nil {
			t.Fatal(err)
		}
	}
	return rs
}

func TestHistories(t *testing.T) {
	const ok, narrow, aer, gone = "ok", "degraded (link-narrow)", "failed (aer-fatal)", "failed (gone)"
	both := []string{schema.NIC, schema.PCI}
	for name, history := range map[string][]moment{
		"an old count is no failure": {{fatal: 7, want: ok}, {second: 60, fatal: 7, want: ok}},
		"a new error fails at once, and recovery takes 15 quiet minutes": {
			{fatal: 7, want: ok}, {second: 1, fatal: 8, want: aer}, {second: 600, fatal: 9, want: aer},
			{second: 1499, fatal: 9, want: aer}, {second: 1500, fatal: 9, want: ok},
		},
		"a counter that was reset counts from there": {{fatal: 7, want: ok}, {second: 1, want: ok}, {second: 2, fatal: 1, want: aer}},
		"an unreadable counter keeps its mark": {
			{fatal: 7, want: ok}, {second: 1, unreadable: true, want: ok}, {second: 2, fatal: 7, want: ok},
			{second: 3, unreadable: true, want: ok}, {second: 4, fatal: 8, want: aer},
		},
		"a counter that turns readable sets its mark": {{unreadable: true, want: ok}, {second: 1, fatal: 7, want: ok}},
		"a condition at first sight counts at once":   {{shows: "degraded link-narrow", want: narrow}},
		"a condition is debounced both ways": {
			{want: ok}, {second: 1, shows: "degraded link-narrow", want: ok}, {second: 4, want: ok},
			{second: 7, shows: "degraded link-narrow", want: ok}, {second: 12, shows: "degraded link-narrow", want: narrow},
			{second: 13, want: narrow}, {second: 18, want: ok},
		},
		"a failure outranks a narrow link": {{shows: "degraded link-narrow", want: narrow}, {second: 1, shows: "degraded link-narrow", fatal: 1, want: aer}},
		"no signals is no recovery": {
			{want: ok}, {second: 1, unresponsive: true, want: ok}, {second: 6, unresponsive: true, want: "failed (unresponsive)"},
			{second: 7, blind: true, want: "failed (unresponsive)"}, {second: 60, blind: true, want: "failed (unresponsive)"},
			{second: 61, want: "failed (unresponsive)"}, {second: 66, want: ok},
		},
		"no signals hide no failure that the probe sees": {
			{want: ok}, {second: 1, blind: true, shows: "failed malfunction", want: ok},
			{second: 6, blind: true, shows: "failed malfunction", want: "failed (malfunction)"},
		},
		"a rescan changes nothing": {{fatal: 1, want: ok}, {second: 1, offBus: true, want: ok}, {second: 3, want: ok}, {second: 9, want: ok}},
		"a vanished device fails, and another in its place starts afresh": {
			{want: ok}, {second: 1, offBus: true, want: ok}, {second: 6, offBus: true, want: gone},
			{second: 400, offBus: true, want: gone}, {second: 401, fatal: 3, want: gone}, {second: 406, fatal: 3, want: ok},
		},
		"a card that loses its port first still vanishes as a NIC": {
			{want: ok}, {second: 1, absent: both[:1], want: ok}, {second: 2, offBus: true, want: ok}, {second: 7, offBus: true, want: gone},
		},
		"a port that goes while its card stays is no failure": {
			{want: ok}, {second: 1, absent: both[:1], want: ok}, {second: 6, absent: both[:1], want: ""},
		},
		"an unreadable device stays as it was for five minutes": {
			{want: ok}, {second: 1, absent: both, want: ok}, {second: 300, absent: both, want: ok}, {second: 301, absent: both, want: ""},
		},
		"an unreadable bus is no empty bus": {{want: ok}, {second: 1, offBus: true, blind: true, want: ok}, {second: 60, offBus: true, blind: true, want: ok}},
	} {
		t.Run(name, func(t *testing.T) { play(t, config.Default().Agent, history) })
	}
}

func TestSinceIsSteadyWhileErrorsGoOn(t *testing.T) {
	rs := play(t, config.Default().Agent, []moment{{want: "ok"}, {second: 5, fatal: 1, want: "failed (aer-fatal)"}, {second: 90, fatal: 2, want: "failed (aer-fatal)"}})
	if got := rs[card].Since; !got.Equal(at(5)) {
		t.Errorf("failed since %v, want %v", got, at(5))
	}
}

func TestReasonThatEvictsGoesFirstAndFromItsOwnTime(t *testing.T) {
	const aer, ras = "failed (aer-fatal)", "failed (ras-uncorrectable)"
	cfg := config.Default().Agent
	cfg.Health.NoExecute = []string{schema.CheckRAS}
	rs := play(t, cfg, []moment{
		{want: "ok"}, {second: 5, fatal: 1, want: aer}, {second: 600, fatal: 1, ras: 1, want: ras},
		{second: 610, fatal: 2, ras: 1, unresponsive: true, want: ras}, {second: 620, fatal: 2, ras: 1, unresponsive: true, want: ras},
	})
	if got := rs[card].Since; !got.Equal(at(600)) {
		t.Errorf("evicts since %v, want %v", got, at(600))
	}
}

func TestOnlyAnOperatorEndsAFailureWithoutRecovery(t *testing.T) {
	cfg := config.Default().Agent
	cfg.Health.RecoverAfter.Duration = 0
	rs := play(t, cfg, []moment{{want: "ok"}, {second: 1, fatal: 1, want: "failed (aer-fatal)"}, {second: 1e6, fatal: 1, want: "failed (aer-fatal)"}})
	rs.Clear(card, at(1e6), cfg.Health)
	probed, signals := moment{fatal: 1}.probe()
	if rs.Update(probed, signals, at(1e6), cfg); rs[card].Status.Health != "ok" {
		t.Errorf("after clearing: %v", rs[card].Status)
	}
}

func TestVanishedDeviceFallsDue(t *testing.T) {
	cfg := config.Default().Agent
	rs := play(t, cfg, []moment{{want: "ok"}, {second: 10, offBus: true, want: "ok"}, {second: 15, offBus: true, want: "failed (gone)"}})
	if early, due := rs.Overdue(at(609), cfg.Health), rs.Overdue(at(610), cfg.Health); len(early) != 0 || !slices.Equal(due, []string{card}) {
		t.Errorf("overdue: %v, then %v", early, due)
	}
	if !slices.ContainsFunc(rs.Deadlines(cfg), at(610).Equal) {
		t.Errorf("the deadlines %v miss the time when it falls due", rs.Deadlines(cfg))
	}
}
