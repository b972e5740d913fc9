PROMTOOL := $(or $(shell command -v promtool),$(TOOLS)/promtool)

.PHONY: test-alerts
test-alerts: $(PROMTOOL)
	PROMTOOL=$(PROMTOOL) go test -count=1 -tags promtool ./test/monitoring -run Promtool

# Only the one program of Debian's package, whose installation would start a server.
$(TOOLS)/promtool:
	@command -v apt-get >/dev/null || { echo "this needs promtool, which comes with Prometheus" >&2; exit 2; }
	mkdir -p $(TOOLS)/promtool.deb
	cd $(TOOLS)/promtool.deb && apt-get download prometheus && dpkg-deb --extract prometheus_*.deb .
	mv $(TOOLS)/promtool.deb/usr/bin/promtool $@
	rm -r $(TOOLS)/promtool.deb
