package redact

import (
	"encoding/json"
	"strings"
)

// AddSASL notes what is secret in the first message of a Kafka login. SCRAM sends no secret.
func (s *Secrets) AddSASL(mechanism string, message []byte) {
	text := string(message)
	switch mechanism {
	case "PLAIN": // an identity, a user and a password, with zero bytes between them
		s.Add(text[strings.LastIndexByte(text, 0)+1:])
	case "OAUTHBEARER": // fields that each end in the byte 1
		_, rest, _ := strings.Cut(text, "auth=Bearer ")
		token, _, _ := strings.Cut(rest, "\x01")
		s.Add(token)
	case "AWS_MSK_IAM": // a signed request, with which anyone could log in until it expires
		var request struct {
			SessionToken string `json:"x-amz-security-token"`
			Signature    string `json:"x-amz-signature"`
		}
		if json.Unmarshal(message, &request) != nil {
			s.Add(text)
			return
		}
		s.Add(request.SessionToken)
		s.Add(request.Signature)
	}
}
