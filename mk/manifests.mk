# Helm and kubectl, with which the tests install the manifests.
tools: $(TOOLS)/helm $(TOOLS)/kubectl

$(TOOLS)/helm: test/tools/deploy/go.mod
	GOWORK=off go build -C test/tools/deploy -ldflags '-s -w' -o $@ helm.sh/helm/v4/cmd/helm

$(TOOLS)/kubectl: test/tools/deploy/go.mod
	GOWORK=off go build -C test/tools/deploy -ldflags '-s -w' -o $@ ./kubectl

# Writes the JSON schemas of the configuration and of the chart's values.
.PHONY: schemas
schemas:
	go test -count=1 ./test/configschema -run TestFilesAreCurrent -update
