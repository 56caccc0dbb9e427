package policy

import "github.com/pinot-guard/pinot-guard/shared/health"

// A consumer that starts anew takes the topic that is now at its position, or finds none. So any cure could lose or repeat records.
func noTopicLeftBehind(c Case) Objection {
	if ids := c.LeftBehind(); len(ids) > 0 {
		return TopicRemoved.because("A topic has been removed from the table's config, and partition %d has yet to commit. Any cure could lose or repeat records. %s "+
			"If that partition cannot commit, and its rows are not wanted, delete %s.", ids[0], health.TopicRemoved.Explain().NextStep, c.Ideal.Newest[ids[0]].Name)
	}
	return none
}

func neighbourHasItsTopics(n Neighbour) Objection { return noTopicLeftBehind(n.Case) }

// With several streams, Pinot's validation fails at a segment that has no stream. A resume then starts nothing, so a pause would stop the table for good.
func validationHasEveryTopic(c Case, a Action) Objection {
	if !a.definition().validates || len(c.Config.Streams) < 2 {
		return none
	}
	if ids := health.OfRemovedTopics(c.Config, c.Ideal.Newest); len(ids) > 0 {
		return TopicRemoved.because("Partition %d is of a topic that has been removed from the table's config, so Pinot can neither validate nor resume the table. "+
			"Put the topic back at its old position, or delete all of its segments.", ids[0])
	}
	return none
}
