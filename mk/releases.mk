# Older API servers, from conda-forge: building each from source would take minutes.
RELEASES := 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3

.PHONY: test-releases
test-releases: tools $(TOOLS)/kube-controller-manager $(RELEASES:%=$(TOOLS)/kubernetes-%/bin/kube-apiserver)
	go test -count=1 -timeout 30m -tags releases ./test/releases
	go test -count=1 -p 1 -tags releases -run Release ./test/agent ./test/install

$(TOOLS)/kubernetes-%/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo "this needs micromamba, to install Kubernetes $* from conda-forge" >&2; exit 2; }
	micromamba create -q -y -p $(TOOLS)/kubernetes-$* -c conda-forge kubernetes-server=$*
