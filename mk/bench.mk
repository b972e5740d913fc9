# `make bench` times the probe beside lstopo-no-graphics, which must be installed,
# and ghw. It uses generated machines, and the .tar.gz captures in BENCH_MACHINES.
BENCH_MACHINES ?= $(wildcard ../shared/machines/r750-*.tar.gz ../shared/machines/r640-*.tar.gz)

.PHONY: bench
bench: build
	go build -tags bench -o bin/ghwprobe ./test/bench/ghwprobe
	go run -tags bench ./test/bench/probe bin/nodeslice bin/ghwprobe $(BENCH_MACHINES)
