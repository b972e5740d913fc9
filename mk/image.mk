# The container image, as an OCI archive. It needs no daemon.
IMAGE ?= nodeslice:dev
IMAGE_ARCHS ?= amd64,arm64
IMAGE_ARCHIVE ?= dist/nodeslice-image.tar
PCI_IDS ?= $(firstword $(wildcard /usr/share/misc/pci.ids /usr/share/hwdata/pci.ids))

.PHONY: image
image: $(TOOLS)/imagebuild
	@test -f '$(PCI_IDS)' || { echo 'The image needs pci.ids: install the package pci.ids or hwdata, or set PCI_IDS.' >&2; exit 1; }
	for arch in $$(echo $(IMAGE_ARCHS) | tr , ' '); do \
		GOOS=linux GOARCH=$$arch go build $(DIST_FLAGS) -ldflags '$(DIST_LDFLAGS)' -o bin/linux-$$arch/ ./cmd/... || exit; \
	done
	mkdir -p $(dir $(IMAGE_ARCHIVE))
	$(TOOLS)/imagebuild -o $(IMAGE_ARCHIVE) -name $(IMAGE) -arch $(IMAGE_ARCHS) -entrypoint nodeslice \
		'/usr/local/bin/nodeslice=bin/linux-{arch}/nodeslice' '/usr/local/bin/nodeslice-probe=bin/linux-{arch}/nodeslice-probe' \
		'/usr/share/misc/pci.ids=$(PCI_IDS)' /usr/share/doc/nodeslice/LICENSE=LICENSE

$(TOOLS)/imagebuild: image/main.go image/go.mod
	GOWORK=off go build -C image -o $@ .
