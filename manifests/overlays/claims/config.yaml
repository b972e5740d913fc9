version: 1
claims:
  kinds: [gpu]
  deviceAccess: [gpu]
