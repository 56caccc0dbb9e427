package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

var someTables = []string{"logs1", "logs22", "orders", "orders_eu", "payments", "payroll", "sales.orders", "sales_orders", "uptime"}

func tablesOf(t *testing.T, text string) Tables {
	t.Helper()
	tables, err := ParseTables(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return tables
}

func TestTablesAsPeopleWriteThem(t *testing.T) {
	for want, spellings := range map[string][]string{
		"payments": {
			"payments", "Payments", " PAYMENTS\r\n", "payments_REALTIME", "payments_realtime", "default.payments", "default.payments_REALTIME",
			"'payments'", `"payments"`, "payments,", "^payments$", "Paym.*", "Paym*_REALTIME", `default\.paym.*`, "payments?",
		},
		"orders payments": {
			"payments,orders", "payments, orders", "payments orders", "payments;orders", "payments|orders", "payments\norders\n",
			"(payments|orders)", "(Payments|Orders)_REALTIME", "{payments,orders}", "[payments orders]", `["payments", "orders"]`, "paym*, orders_realtime",
		},
		"payments payroll":            {"pay*", "PAY*", "pay.*", "pay{ments,roll}", "p*y*", `pay\w*`, "pay[a-z]*", "(pay*)", "{paym*,payr*}"},
		"orders orders_eu":            {"orders*", "orders_*", "ORDERS_*", "orders{,_eu}", "orders_.*", "orders(_eu)*", "orders(_eu){0,1}"},
		"orders_eu":                   {"*_eu", "*_*u"},
		"logs1 logs22":                {`logs\d{1,2}`, `logs\d*`},
		"sales.orders":                {"sales.orders", "sales.orders_REALTIME", `sales\..*`, "sales.ord*", "*.orders", "sales.{orders,refunds}"},
		"uptime":                      {".*time", "*time*", "*TIME"},
		"orders_eu payments":          {"(orders|clicks)_eu, payments"},
		"":                            {"ord", "payments_OFFLINE", "(?-i)Payments", "(?-i)Payments|ORDERS", "*_R*", ","},
		strings.Join(someTables, " "): {"*", ".*", "[^A-Z]+", ".*_REALTIME"},
	} {
		for _, text := range spellings {
			tables := tablesOf(t, text)
			have := slices.DeleteFunc(slices.Clone(someTables), func(name string) bool { return !tables.Match(name) })
			if strings.Join(have, " ") != want {
				t.Errorf("%q matches %q, want %q", text, have, want)
			}
			if again := tablesOf(t, tables.String()); !again.Equal(tables) {
				t.Errorf("%q is stored as %q, which means something else", text, tables)
			}
		}
	}
	for _, text := range []string{"", " ", "_REALTIME", "orders_(eu", "orders, logs["} {
		if tables, err := ParseTables(text); err == nil {
			t.Errorf("%q was taken as %q", text, tables.Words())
		}
	}
}

// The journal has holds with any regular expression, and must open whole.
func FuzzEveryRegularExpressionIsTaken(f *testing.F) {
	for _, seed := range []string{"a ?b", "|", "[(]a|b", `\Q(\E|b`, "a, +b", "[a*]", "a*?", "[a b]", "[^a, b]", `a\ b`, "(?i)a|b", "[a-]*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := regexp.Compile(text)
		_, wholeErr := regexp.Compile("^(?:" + text + ")$")
		isOneLine := text == strings.TrimSpace(text) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' })
		if err == nil && wholeErr == nil && isOneLine && pinot.TableName(text) != "" {
			tablesOf(t, text).Match("orders")
		}
	})
}

func TestARuleThatAnEarlierOneShadowsIsAnError(t *testing.T) {
	rules := func(first, second string) string {
		return "remediation:\n  tables:\n    - {match: '" + first + "', cooldown: 5m}\n    - {match: '" + second + "', remedies: []}"
	}
	for text, want := range map[string]string{
		rules(".*", "hand"):                   ":4: remediation.tables: this rule would never apply to hand, because the rule for .* on line 3 comes first",
		rules(".+", "hand_[0-9]+"):            "never apply to hand_[0-9]+",
		rules("hand", "Hand_REALTIME"):        "never apply to Hand",
		rules("h*, f*", "foot, hand"):         "never apply to foot, hand",
		rules("logs.*", `^logs_\d+_(eu|us)$`): `never apply to ^logs_\d+_(eu|us)$`,
		rules("*_eu", "logs_*_eu"):            "never apply to logs_*_eu",
		rules(`logs\d`, `logs\d`):             `never apply to logs\d`,
		"never_idle:\n- {longer_than: 1h}\n- {match: clicks, longer_than: 5m}":                    ":3: never_idle: this rule would never apply to clicks, because the rule for all tables on line 2",
		"owners:\n- {team_from_tenant: true}\n- {tier: batch}\n- {match: a, team: b, tier: gold}": ":4: owners: this rule would never apply to a",

		rules("(?-i)Hand", "(?-i)hand"):                           "",
		rules("hand", "hand|foot"):                                "",
		rules("hand", ".*"):                                       "",
		rules("logs_*", "*_eu"):                                   "",
		rules("logs_.+", "logs.*"):                                "",
		rules("logs.", "logs[0-9]+"):                              "",
		rules(`logs\d`, `logs\D`):                                 "",
		"owners:\n- {team: a}\n- {match: b, team: b, tier: gold}": "",
		"owners:\n- {tenant: a, team: a}\n- {match: b, team: b}":  "",
	} {
		_, err := Load(write(t, t.TempDir(), "guard.yml", text))
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s\nhave %v\nwant %s", text, err, want)
		}
	}
}

func TestPatternsThatApplyToNoTableAreFound(t *testing.T) {
	c := load(t, t.TempDir(), `
remediation:
  tables:
    - {match: ['orders*', paymnts], remedies: []}
    - {match: '*_eu', budget: 1}
    - {match: 'sales*', dry_run: false}
    - {match: 'sales.orders, uptime', dry_run: true}
    - {match: 'logs1', cooldown: 1m}
    - {match: 'logs*', remedies: [validate]}
    - {match: 'logs22|payroll', budget: 1}
never_idle: [{match: 'views*', longer_than: 5m}, {longer_than: 1h}]`)
	var have []string
	for _, unmatched := range FindUnmatched(append(c.Uses(), c.Uses()...), someTables) {
		have = append(have, unmatched.Detail)
	}
	want := []string{
		`"paymnts" in remediation.tables matches no real-time table; did you mean payments?`,
		`"*_eu" in remediation.tables matches only tables that an earlier rule takes.`,
		`"logs*" in remediation.tables does not give its remedies to logs1, which takes the earlier rule for logs1. Set remedies in that rule too.`,
		`"views*" in never_idle matches no real-time table.`,
	}
	if diff := cmp.Diff(want, have); diff != "" {
		t.Error(diff)
	}
}

func TestEachSettingSaysWhereItComesFrom(t *testing.T) {
	c := load(t, t.TempDir(), `remediation:
  dry_run: true
  budget: 5
  tables:
    - &live
      match: clicks
      dry_run: false
    - <<: *live
      match: 'orders*'
      cooldown: 5m
      backfill_rate: 10
    - {match: '*_eu', remedies: []}
never_idle: {match: orders_eu, longer_than: 15m}`)
	settings := c.Explain("orders_eu")
	for _, want := range []Setting{
		{"dry_run", "false", "the rule for orders*, line 7 of the config"},
		{"cooldown", "5m", "the rule for orders*, line 10 of the config"},
		{"budget", "5", "remediation, line 3 of the config"},
		{"freshness", "false", "default"},
		{"never_idle", "15m", "the rule for orders_eu, line 13 of the config"},
	} {
		if !slices.Contains(settings, want) {
			t.Errorf("no %v in %v", want, settings)
		}
	}
	for key := range fieldsOf(reflect.TypeFor[TableSettings]()) {
		if !slices.ContainsFunc(settings, func(s Setting) bool { return s.Name == key }) {
			t.Errorf("%s is not explained", key)
		}
	}
	if passed := c.Remediation.PassedOver("orders_eu"); !slices.Equal(passed, []string{"the rule for *_eu, line 12 of the config"}) {
		t.Errorf("%q", passed)
	}
}

func TestAKnownNameIsNoPattern(t *testing.T) {
	known := []string{"Orders", "logs*", "logs1", "odd(", "orders", "payments"}
	for text, want := range map[string][]string{
		"logs*":           {"logs*"},
		"odd(":            {"odd("},
		"orders_REALTIME": {"orders"},
		"ORDERS":          {"Orders", "orders"},
		"log*,pay*":       {"logs*", "logs1", "payments"},
	} {
		tables, err := NameOrPattern(text, known)
		have := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !tables.Match(name) })
		if err != nil || !slices.Equal(have, want) {
			t.Errorf("%s: want %v, have %v, %v", text, want, have, err)
		}
	}
	if _, err := NameOrPattern("other(", known); err == nil {
		t.Error("a broken pattern that is no table's name was taken")
	}
}
