# `make dist` builds an archive for each platform, and their checksums, in dist/.
# On macOS there is nothing to probe: those builds are for captures, rules and claims.
PLATFORMS ?= linux/amd64 linux/arm64 linux/ppc64le linux/s390x linux/riscv64 darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
# -trimpath keeps the builder's directories out of the binary.
DIST_FLAGS ?= -trimpath
DIST_LDFLAGS = -s -w -X github.com/nodeslice/nodeslice/internal/cli/local.release=$(VERSION)
SHA256SUM := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: dist
dist: build
	rm -rf dist
	mkdir -p dist/stage/completions
	cp LICENSE README.md dist/stage
	cp -R docs dist/stage
	set -e; for program in nodeslice nodeslice-probe; do for shell in bash zsh fish; do \
		bin/$$program completion $$shell > dist/stage/completions/$$program.$$shell; \
	done; done
	ln -s nodeslice dist/stage/kubectl-nodeslice
	ln -s nodeslice dist/stage/kubectl_complete-nodeslice
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=nodeslice_$(VERSION)_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch go build $(DIST_FLAGS) -o dist/stage/ -ldflags '$(DIST_LDFLAGS)' ./cmd/...; \
		mv dist/stage dist/$$name; \
		tar -C dist --owner=0 --group=0 -czf dist/$$name.tar.gz $$name; \
		mv dist/$$name dist/stage; \
	done
	rm -r dist/stage
	cd dist && $(SHA256SUM) *.tar.gz > SHA256SUMS
