package pinottest

import "slices"

// RemoveTopic takes a stream out of the config. Its partitions read on, as Pinot's do until their next commit.
// The function that it returns puts the stream back.
func (t *Table) RemoveTopic(index int) (putBack func()) {
	var before []map[string]string
	t.change(func() {
		before = t.streamSettings()
		t.streams = slices.Delete(slices.Clone(before), index, index+1)
		t.noteEdit()
	})
	return func() {
		t.change(func() {
			t.streams = before
			t.noteEdit()
		})
	}
}

// ChangeTopic has the config name a new, empty topic. The table must be paused, as a consumer here would read that topic at once.
func (t *Table) ChangeTopic() {
	t.RecreateTopic()
	t.Configure(0, "stream.kafka.topic.name", t.topicName(0)+"/new")
}

// ResumeFromSmallest resumes the table at the oldest record of each partition.
func (t *Table) ResumeFromSmallest() { t.change(func() { t.resume(true) }) }
