package audit

import (
	"slices"
	"strings"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/cli"
)

// Words is the result as the text output has it.
func (r Result) Words() string { return strings.ToUpper(strings.ReplaceAll(string(r), "_", " ")) }

func (r report) headline(o Options) string {
	findings := r.allFindings()
	if r.worst() == account.Doubt && len(r.Errors) > 0 {
		return "a read failed, so not everything was checked"
	}
	return Headline(findings, o)
}

// Headline says what an audit has found, or else what it has checked. The findings come worst first.
func Headline(findings []Finding, o Options) string {
	if len(findings) > 0 {
		switch worst := findings[0]; worst.Weight() {
		case account.Lack:
			return "queries lack some records: " + worst.Summary
		case account.Flaw, account.Doubt:
			return worst.Summary
		case account.Remark:
		}
	}
	checked := "every offset is accounted for, by Pinot's rows and Kafka's offsets"
	if o.Since > 0 {
		checked += ", in the segments of the last " + cli.Short(o.Since)
	}
	compared := ". The replicas of the newest segments agree"
	if o.Deep {
		compared = ". The replicas of each segment agree"
	}
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Accepted }) {
		return checked + ", apart from what you have accepted" + compared
	}
	return checked + ", and no record is lost" + compared
}
