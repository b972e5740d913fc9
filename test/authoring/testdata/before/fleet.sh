# Two GPU servers. One of worker-2's GPUs runs on half of its lanes.
cp -a "$MACHINE" second
echo 8 > second/sys/bus/pci/devices/0000:93:00.0/current_link_width
nodeslice publish second --node-name worker-2
kubectl label node worker-2 rack=b
mkdir snapshots
nodeslice snapshot -f "$MACHINE" snapshots/worker-1.tar.gz
nodeslice snapshot -f second snapshots/worker-2.tar.gz

# A pod holds one GPU of worker-1.
kubectl apply -f - <<'END'
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: train-gpu}
spec:
  devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.hw.nodeslice.dev}}]}
END
kubectl patch resourceclaim train-gpu --subresource status --type merge --patch '
status:
  reservedFor: [{resource: pods, name: train, uid: "1"}]
  allocation:
    devices: {results: [{request: gpu, driver: hw.nodeslice.dev, pool: worker-1, device: gpu-0000-13-00-0}]}'
