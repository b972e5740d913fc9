# nfd-master fills a group only with the feature gate NodeFeatureGroupAPI, and takes
# the names of its nodes from nfd-worker's feature system.name.
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureGroup
metadata:
  name: rdma
  namespace: node-feature-discovery
spec:
  featureGroupRules:
    - name: has-rdma
      matchFeatures:
        - feature: hw.nic
          matchExpressions:
            rdma: {op: IsTrue}
