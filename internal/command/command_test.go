package command

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellReadsANameAsItIs(t *testing.T) {
	for _, table := range []string{"orders", "db.orders", "a b", "it's", "$(echo x)", "`echo x`", "a;b", "*", `a\b"`, "~"} {
		arguments := strings.TrimPrefix(Heal(table, Partition(3)), "pinot-remediator ")
		out, err := exec.Command("sh", "-c", `printf '%s\n' `+arguments).Output()
		if want := "heal\n" + table + "\n--partition=3\n"; err != nil || string(out) != want {
			t.Errorf("%s gives %q, %v", arguments, out, err)
		}
	}
}

func TestANameIsNeverReadAsAFlag(t *testing.T) {
	if have := Heal("--all", AcceptLoss); have != "pinot-remediator heal --accept-loss -- --all" {
		t.Error(have)
	}
}
