// Package kafkaauth gets the short-lived credentials of Kafka logins, and renews them. Its errors quote no secret.
package kafkaauth

import "time"

// timeout limits a request for credentials. The Kafka client sets no limit of its own on a login.
const timeout = 10 * time.Second
