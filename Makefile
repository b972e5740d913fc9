# nodeslice is one static binary, and so are the tools that its tests run.
export CGO_ENABLED := 0

TOOLS := $(CURDIR)/.cache/bin

.PHONY: build test

build:
	go build -o bin/nodeslice ./cmd/nodeslice

# The suites in test/ start servers, so they run one at a time.
test: tools
	go test ./cmd/... ./internal/... ./source/...
	go test -p 1 -timeout 30m ./test/...

include mk/*.mk
