# Times rule test against kubectl-nfd dryrun. docs/rules.md has the figures.
.PHONY: bench-rules
bench-rules: $(TOOLS)/kubectl-nfd
	go test -tags bench -run '^$$' -bench RuleTest -benchtime 3x ./test/authoring
