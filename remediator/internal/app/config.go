package app

import (
	"errors"
	"slices"

	"github.com/pinot-guard/pinot-guard/remediator/internal/api"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

var errFreshnessWithoutKafka = errors.New("remediation has freshness: true, but Kafka access is off, so every skip would be refused and no gap backfilled. " +
	"Set kafka.enabled: true, or give --kafka.enabled")

// checkConfig is what --config.check adds to loading the file.
func (p *program) checkConfig(c *config.Config) error {
	if c.Webhook.KeyFile == "" { // the environment of a check need not be the service's
		return errors.Join(api.CheckReadKey(c.Webhook), checkSlack(c), restart.Check(c.Remediation.Restart), p.checkFreshness(c))
	}
	return errors.Join(checkSecrets(c), p.checkFreshness(c))
}

func checkSlack(c *config.Config) error {
	_, err := c.Slack.URL()
	return err
}

func checkSecrets(c *config.Config) error {
	_, err := c.Webhook.Key()
	return errors.Join(err, api.CheckReadKey(c.Webhook), checkSlack(c), restart.Check(c.Remediation.Restart))
}

func (p *program) checkFreshness(c *config.Config) error {
	wanted := c.Remediation.Freshness || slices.ContainsFunc(c.Remediation.Tables, func(r config.TableRule) bool { return r.Freshness })
	if wanted && !p.UsesKafka(c) {
		return errFreshnessWithoutKafka
	}
	return nil
}
