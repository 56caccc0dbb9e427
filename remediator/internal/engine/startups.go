package engine

import (
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/sleep"
)

const learnStartupsEvery = 5 * time.Minute

// learnStartupsForever gets the servers' settings ahead of need: a server that is down or hangs cannot give them.
// No server is contacted unless the config says how to restart one.
func (e *Engine) learnStartupsForever() {
	wasFailing := false
	for {
		var err error
		if e.hasRestartWay() {
			err = e.cluster.LearnStartups(e.ctx)
		}
		if err != nil && !wasFailing && e.ctx.Err() == nil {
			level.Warn(e.world.Logger).Log("msg", "Cannot read a server's settings, without which its restart is refused", "err", err)
		}
		wasFailing = err != nil
		if !sleep.For(e.ctx, learnStartupsEvery) {
			return
		}
	}
}

func (e *Engine) hasRestartWay() bool {
	settings := e.world.Settings().Restart
	return settings.Kubernetes != nil || settings.Webhook != nil
}
