package app

import (
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// whatIsOff lists what a config and the flags leave unused, beside the gates.
func (p *program) whatIsOff(c *config.Config) []status.Off {
	off := []status.Off{}
	add := func(isOff bool, name, cost string) {
		if isOff {
			off = append(off, status.Off{Name: name, Cost: cost})
		}
	}
	r := c.Remediation
	add(!p.UsesKafka(c), cli.KafkaAccess, "Without it, a stalled replica that serves rows and has no live peer is left to a person, unless max_replay_age vouches for the stream. "+
		"A new partition goes unseen. Turn it on with --kafka.enabled.")
	add(c.Slack.IsOff(), "Slack", "Nobody is told of repairs and refusals, except by alerts. Set SLACK_WEBHOOK_URL or slack.webhook_url_file.")
	add(len(r.Remedies) == 0, "Automatic repair", "remediation.remedies is empty, so a stall waits for a person, unless a rule gives its table some.")
	add(!r.NamesRestart(), string(config.RestartServer), "A server that hangs, and most stalls of partial upsert and dedup tables, are left to a person. It is on once it is among the remedies.")
	return off
}
