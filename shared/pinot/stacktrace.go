package pinot

import (
	"regexp"
	"slices"
	"strings"
)

// A thrown is one exception of a stack trace.
type thrown struct{ class, message string }

func (t thrown) simpleName() string { return t.class[strings.LastIndex(t.class, ".")+1:] }

var (
	firstLine = regexp.MustCompile(`^((?:[a-z]\w*\.)+[A-Z][\w$]{0,99})(?:: ?|\r?\n|$)`)
	frames    = regexp.MustCompile(`\n\t(at |\.\.\. \d|Suppressed: )`)
)

// parseStackTrace returns the exceptions, the outermost first. A message may have any number of lines that pass for a cause.
func parseStackTrace(trace string) []thrown {
	const mostCauses = 20
	var chain []thrown
	for _, part := range strings.SplitN(trace, "\nCaused by: ", mostCauses) {
		text := frames.Split(part, 2)[0]
		start := firstLine.FindStringSubmatch(text)
		switch {
		case start != nil:
			chain = append(chain, thrown{class: start[1], message: text[len(start[0]):]})
		case chain == nil:
			return nil
		default:
			chain[len(chain)-1].message += " Caused by: " + text
		}
	}
	return chain
}

// publicClass names the innermost cause that is a well-known class, or else the outermost exception.
// Java itself writes the start of a trace. All the rest comes after a message, so a record may have written it.
func publicClass(chain []thrown) string {
	for _, cause := range slices.Backward(chain[1:]) {
		if slices.Contains(wellKnownClasses, cause.class) {
			return cause.simpleName()
		}
	}
	return chain[0].simpleName()
}

var wellKnownClasses = strings.Fields(`
	java.io.EOFException java.io.FileNotFoundException java.io.IOException java.io.UncheckedIOException
	java.lang.ArithmeticException java.lang.ArrayIndexOutOfBoundsException java.lang.AssertionError java.lang.ClassCastException
	java.lang.ClassNotFoundException java.lang.IllegalArgumentException java.lang.IllegalStateException
	java.lang.IndexOutOfBoundsException java.lang.InternalError java.lang.InterruptedException java.lang.NegativeArraySizeException
	java.lang.NoClassDefFoundError java.lang.NoSuchMethodError java.lang.NullPointerException java.lang.NumberFormatException
	java.lang.OutOfMemoryError java.lang.StackOverflowError java.lang.StringIndexOutOfBoundsException
	java.lang.UnsupportedOperationException
	java.net.ConnectException java.net.SocketException java.net.SocketTimeoutException java.net.UnknownHostException
	java.nio.BufferOverflowException java.nio.BufferUnderflowException
	java.nio.channels.ClosedByInterruptException java.nio.channels.ClosedChannelException
	java.nio.file.AccessDeniedException java.nio.file.FileAlreadyExistsException java.nio.file.FileSystemException
	java.nio.file.NoSuchFileException
	java.time.format.DateTimeParseException java.util.ConcurrentModificationException java.util.NoSuchElementException
	java.util.concurrent.TimeoutException javax.net.ssl.SSLHandshakeException
	com.fasterxml.jackson.core.JsonParseException com.fasterxml.jackson.core.io.JsonEOFException
	com.fasterxml.jackson.databind.JsonMappingException com.fasterxml.jackson.databind.exc.MismatchedInputException
	org.apache.avro.AvroRuntimeException org.apache.avro.AvroTypeException org.joda.time.IllegalFieldValueException
	org.apache.kafka.common.KafkaException org.apache.kafka.common.config.ConfigException
	org.apache.kafka.common.errors.SaslAuthenticationException org.apache.kafka.common.errors.SerializationException
	org.apache.kafka.common.errors.TimeoutException org.apache.kafka.common.errors.TopicAuthorizationException
	org.apache.lucene.index.CorruptIndexException org.apache.lucene.store.AlreadyClosedException
	org.apache.lucene.store.LockObtainFailedException
	org.apache.pinot.segment.local.segment.creator.impl.ColumnJsonParserException`)
