version: 1
nodes:
  - name: node-*
    labels: {nvidia: "true"}
    absent: [amd]
    rules: {amd: true}
