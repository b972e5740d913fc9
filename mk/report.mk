# SCREENSHOTS=DIR keeps what the browser showed, to look at after a change of layout.
.PHONY: test-browser bench-report
test-browser:
	go test -tags browser -count=1 ./test/browser $(if $(SCREENSHOTS),-screenshots $(abspath $(SCREENSHOTS)))

# Holds the report of 5,000 nodes under 20 MB. docs/report.md has the figures.
bench-report:
	go test -run '^$$' -bench Size -benchtime 1x ./internal/fleet/report
