# nfd-worker has its paths fixed at link time. This one takes them from its working
# directory, so that a test gives it a machine and a features.d without being root.
NFD := sigs.k8s.io/node-feature-discovery

tools: $(TOOLS)/nfd-worker-here

$(TOOLS)/nfd-worker-here: test/tools/nfd/go.mod
	GOWORK=off go build -C test/tools/nfd -o $@ \
		-ldflags '-s -w -X $(NFD)/pkg/utils/hostpath.pathPrefix=./ -X $(NFD)/source/local.featureFilesDir=features.d/' $(NFD)/cmd/nfd-worker

.PHONY: bench-agent bench-fleet

# The agent beside nfd-worker. ROOT=DIR takes a copy of an unpacked capture for the machine.
bench-agent: tools
	go test -tags bench -count 1 -timeout 30m -v -run Bench ./test/agent $(if $(ROOT),-root $(abspath $(ROOT)))

NODES ?= 100,1000

bench-fleet: tools
	go test -tags bench -count 1 -timeout 60m -v ./test/fleet -nodes $(NODES)

.PHONY: test-race

# The race detector needs cgo, and so a second build of every library. The first
# two commands share that build. go vet would analyse the libraries again, and lint has run it.
test-race: tools
	CGO_ENABLED=1 go test -race -vet=off ./internal/agent/... ./internal/machine/probe
	CGO_ENABLED=1 go build -race -o bin/race/nodeslice ./cmd/nodeslice
	NODESLICE_BINARY=$(CURDIR)/bin/race/nodeslice go test -count=1 -timeout 30m -parallel 4 ./test/agent
