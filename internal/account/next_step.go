package account

import "github.com/pinot-guard/pinot-guard/internal/command"

// NextStep says what to do about a finding of a table, or is empty. It changes nothing in Pinot.
func (k Kind) NextStep(table, controller string) string {
	gaps := command.Gaps(table)
	check := command.Check(table, controller)
	deep := command.Audit(table, controller, command.Kafka, command.Deep)
	const byConfig = " If you trust the table's settings, add --accept-config-drops."
	const since = " To leave out the older segments, add --since."
	switch k {
	case Hole:
		return "Find out who deleted them, and whether that was meant. If it was not, " + gaps + " shows what can be backfilled."
	case Gap:
		return "Look for a resume from the largest offset, a skip, or a long time OFFLINE. " + gaps + " lists such gaps."
	case Jump:
		return "Raise the topic's retention, so that the recoverable records stay. " + gaps + " shows what can be backfilled."
	case ExpiredUnread:
		return "Run " + check + " to see why the partition is behind."
	case Unreachable:
		return "Start their servers. If those are up, reset each segment, so that they load it from the deep store. If that lacks it too, upload a backup of it. " +
			"With no backup, delete the segment, as queries fail until then, and run " + check + " to see how its records can be brought back."
	case OldestDeleted, OldestUnknown:
		return "Find out who deleted them, and whether that was meant. If it was not, upload them again from the deep store's Deleted_Segments folder, which keeps them for some days."
	case RetentionTookNew, MaybeRetention:
		return "To keep such events, raise retentionTimeValue. Then upload the segments again from the deep store's Deleted_Segments folder, which keeps them for some days."
	case TopicSkipped:
		return "Produce those records again, and then accept their old offsets. Next time, pause the table, name the new topic, and resume from the smallest offset."
	case TopicChangePending:
		return "If the topic's name was changed, pause the table, and then resume it from the smallest offset."
	case TopicsOverlap:
		return "Query that time for repeated rows." + since
	case TopicUnknown:
		return "If the topic was changed without a pause and a resume from the smallest offset, its first records were passed over." + since
	case PartitionUnread:
		return "Pinot starts a new partition at its next validation. Run " + check + " for the call that does so now."
	case RecordsUndecodable:
		return "Mend the producer, or it will go on. If another decoder can read those records, change the table's, and run " + command.Recover(table) + ". " +
			"If none can, produce them again as JSON, and then accept their old offsets."
	case RowsHidden:
		return "Add the late rows to the offline table before retention takes them. It will happen again to any record that is later than the task's bufferTimePeriod, so raise that. " +
			"To leave out older events, add --since."
	case MaybeHidden:
		return "Compare that time in the real-time table and in the offline one, and add to the offline table what it lacks." + byConfig
	case MaybeDropped, RowsNotOffsets:
		return "Run " + deep + " to find the records that cannot be decoded. For the rest, look at the servers' meters of filtered and invalid rows." + byConfig
	case SegmentsReplaced:
		return "Check that the task or the upload has kept the rows." + byConfig
	case NoKafkaAccess:
		return "Add --kafka.enabled, and do not leave the table's cluster out under kafka.clusters."
	case MaybeMarkers, ShortAndExpired:
		return "Only the producer can still say which records there were." + since
	case RowsFarShort, ShortUnexplained:
		return `Search the servers' logs for "Message loss detected", which gives the range of a jump.`
	case Overlap:
		return "Look for a resume from the smallest offset. If the topic was made again, audit from then on with --since."
	case RowsDropped:
		return `Check the decoder and the transforms against the producer's format. If the servers' logs have "Message loss detected", a consumer jumped. ` +
			"Once the table's config reads the records, run " + command.Recover(table) + "."
	case ReplicasDiverged:
		return "Do not reset, commit or restart anything: only one replica may have some of the rows. Save them with a query."
	case Rewind:
		return "What came before cannot be compared with the stream. Once the segment has been committed, start after it with --since."
	case RowsShort, MaybeBackfilled, ShortTransaction:
		return "Run " + deep + " to count the records in Kafka."
	case JumpUnconfirmed:
		return "Run " + command.Audit(table, controller, command.Kafka) + " with the right to read the topic's config."
	case Unheard, RowsNotCounted:
		return "Try again. If this lasts, run " + check + " to see why."
	case CopiesUnproved:
		return "See " + gaps + "."
	}
	return k.nextStepForCopies(table, controller)
}
