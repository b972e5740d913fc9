# The servers that the tests run against, built once from the versions pinned in test/tools.
KUBERNETES_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" {print $$2}' test/tools/kubernetes/go.mod)
KUBERNETES_LDFLAGS := -s -w -X k8s.io/component-base/version.gitVersion=$(KUBERNETES_VERSION)

.PHONY: tools
tools: $(addprefix $(TOOLS)/,etcd kube-apiserver kube-scheduler nfd-master nfd-worker nfd nfd-crds.yaml)

$(addprefix $(TOOLS)/,kube-apiserver kube-scheduler kube-controller-manager kubelet): test/tools/kubernetes/go.mod
	GOWORK=off go build -C test/tools/kubernetes -ldflags '$(KUBERNETES_LDFLAGS)' -o $@ k8s.io/kubernetes/cmd/$(@F)

$(TOOLS)/etcd: test/tools/kubernetes/go.mod
	GOWORK=off go build -C test/tools/kubernetes -ldflags '-s -w' -o $@ go.etcd.io/etcd/server/v3

$(addprefix $(TOOLS)/,nfd-master nfd-worker kubectl-nfd nfd): test/tools/nfd/go.mod
	GOWORK=off go build -C test/tools/nfd -ldflags '-s -w' -o $@ sigs.k8s.io/node-feature-discovery/cmd/$(@F)

$(TOOLS)/nfd-crds.yaml: $(TOOLS)/nfd-master
	cat "$$(GOWORK=off go list -C test/tools/nfd -m -f '{{.Dir}}' sigs.k8s.io/node-feature-discovery)/deployment/base/nfd-crds/nfd-api-crds.yaml" > $@
