version: 1
claims:
  kinds: [gpu]
  deviceAccess: [gpu]
  extendedResources: {gpu: amd.com/gpu}
