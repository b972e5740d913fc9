version: 1
agent:
  importDrivers: [all]
  taintOtherDrivers: true
