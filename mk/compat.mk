.PHONY: test-compat record-release

# Holds this checkout to the records of earlier releases. `make test` runs these too.
test-compat: tools
	go test -count=1 ./test/compat
	go test -count=1 ./test/install -run 'TestEarlierValues|TestUpgrade'

# Records the source in CHECKOUT, by default this one, under the name RELEASE.
CHECKOUT ?= $(CURDIR)
record-release: tools
	@test -n "$(RELEASE)" || { echo "name the release: make record-release RELEASE=v1.2.0" >&2; exit 2; }
	go build -C $(CHECKOUT) -o $(CURDIR)/bin/release/nodeslice ./cmd/nodeslice
	go test -count=1 ./test/compat -run TestRecord -release $(RELEASE) -checkout $(abspath $(CHECKOUT)) -binary $(CURDIR)/bin/release/nodeslice
