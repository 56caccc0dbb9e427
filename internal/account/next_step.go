package account

import "github.com/pinot-guard/pinot-guard/internal/command"

// NextStep says what to do about a finding of a table, or is empty. It changes nothing in Pinot.
func (k Kind) NextStep(table, controller string) string {
	gaps := command.Gaps(table)
	check := command.Check(table, controller)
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
		return "Check that their servers are up, and look for the segments in the servers' logs."
	case RowsFarShort, ShortUnexplained:
		return `Search the servers' logs for "Message loss detected", which gives the range of a jump.`
	case Overlap:
		return "Look for a resume from the smallest offset. If the topic was made again, audit from then on with --since."
	case RowsDropped:
		return `Check the decoder and the transforms against the producer's format. If the servers' logs have "Message loss detected", a consumer jumped.`
	case ReplicasDiverged:
		return "Do not reset, commit or restart anything: only one replica may have some of the rows. Save them with a query."
	case Rewind:
		return "What came before cannot be compared with the stream. Audit from then on with --since."
	case RowsShort, MaybeBackfilled, ShortTransaction:
		return "Run " + command.Audit(table, controller, command.Kafka, command.Deep) + " to count the records in Kafka."
	case JumpUnconfirmed:
		return "Run " + command.Audit(table, controller, command.Kafka) + " with the right to read the topic's config."
	case Unheard:
		return "Run the audit again. If this lasts, run " + check + " to see why."
	case CopiesUnproved:
		return "See " + gaps + "."
	}
	return k.nextStepForCopies(table, controller)
}
