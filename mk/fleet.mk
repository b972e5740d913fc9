# Times get and report on 500 and 5,000 nodes, beside jq. docs/performance.md has the figures.
.PHONY: bench-get
bench-get:
	go test -run '^$$' -bench GetAndReport -benchtime 1x -timeout 30m ./test/pipeline
