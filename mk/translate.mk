FUZZTIME ?= 1m

.PHONY: bench-translate fuzz
bench-translate:
	go test -run '^$$' -bench TranslateCluster -benchtime 1x -timeout 30m ./test/pipeline

# `make test` runs only the seeds of these.
fuzz:
	go test -run '^$$' -fuzz FuzzRead -fuzztime $(FUZZTIME) ./internal/manifest
	go test -run '^$$' -fuzz FuzzWrite -fuzztime $(FUZZTIME) ./internal/manifest
	go test -run '^$$' -fuzz FuzzInput -fuzztime $(FUZZTIME) ./internal/translate
