mkdir rules
cp manifests/examples/rule-*.yaml rules
cp manifests/examples/claim-gpu.yaml claim.yaml
nodeslice rule new --root "$MACHINE" --device gpu > gpu.yaml
