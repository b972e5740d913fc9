package schema

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the table in docs/check.md")

func TestDocsListEveryCheck(t *testing.T) {
	const file, marker = "../../docs/check.md", "-update -->\n"
	page, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	intro, table, _ := strings.Cut(string(page), marker)
	want := "\n| Check | Worst | Reads | What to do |\n|---|---|---|---|\n"
	for _, c := range Checks() {
		want += fmt.Sprintf("| `%s` | %s | %s | %s |\n", c.Name, c.Worst, c.Reads, c.NextStep)
	}
	if *update {
		err = os.WriteFile(file, []byte(intro+marker+want), 0o644)
	} else if table != want {
		t.Error("docs/check.md is out of date: run go test ./internal/schema -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}
