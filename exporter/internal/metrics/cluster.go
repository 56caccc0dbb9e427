package metrics

import (
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/poll"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// servers takes the most recent word on each server, from whichever table had it.
func (s sink) servers(reports []poll.Report) {
	type word struct {
		up bool
		at time.Time
	}
	latest := map[string]word{}
	hear := func(server string, w word) {
		if w.at.After(latest[server].at) {
			latest[server] = w
		}
	}
	hung := map[string]bool{}
	outOfReach := map[string]bool{}
	for _, r := range reports {
		for _, server := range r.Hung {
			hung[server] = true
		}
		for _, server := range r.OutOfReach {
			outOfReach[server] = true
		}
		for _, consumer := range r.Consumers.List {
			hear(consumer.Server, word{true, r.Time})
		}
		for server, state := range r.Servers {
			hear(server, word{!state.Down, r.Time})
		}
	}
	for server := range hung {
		s.flag(serverAnswering, false, server)
	}
	for server := range outOfReach {
		s.flag(adminPortUp, false, server)
	}
	for server, w := range latest {
		s.flag(serverUp, w.up, server)
	}
}

// streams calls a Kafka cluster down only if nobody reaches it: a failure of our own access is another matter.
func (s sink) streams(reports []poll.Report) {
	type state struct{ reached, missed, ourFailure bool }
	states := map[string]state{}
	for _, r := range reports {
		for i, topic := range r.Topics {
			if config := r.Config.Streams[i]; topic.Asked() {
				st := states[config.Brokers]
				st.reached = st.reached || topic.Error == ""
				st.ourFailure = st.ourFailure || r.KafkaError() != ""
				states[config.Brokers] = st
			}
		}
		for i := range r.DoneWithout {
			states[r.Config.Streams[i].Brokers] = state{reached: true, ourFailure: true}
		}
		for _, p := range r.Verdict.Partitions {
			brokers := r.Config.StreamOf(p.ID).Brokers
			if st, ok := states[brokers]; ok {
				for _, replica := range p.Replicas {
					st.reached = st.reached || replica.Upstream != nil || replica.Activity == health.Moving
					st.missed = st.missed || replica.Status != health.Healthy
				}
				states[brokers] = st
			}
		}
	}
	for brokers, st := range states {
		s.flag(kafkaUp, !st.ourFailure, brokers)
		if st.reached || st.missed {
			s.flag(streamUp, st.reached, brokers)
		}
	}
}

func (s sink) topicConfigs(reports []poll.Report) {
	someAreHidden := map[string]bool{}
	for _, r := range reports {
		for i, topic := range r.Topics {
			if brokers := r.Config.Streams[i].Brokers; topic.Partitions != nil {
				someAreHidden[brokers] = someAreHidden[brokers] || topic.ConfigIsHidden()
			}
		}
	}
	for brokers, hidden := range someAreHidden {
		s.flag(kafkaConfigs, !hidden, brokers)
	}
}
