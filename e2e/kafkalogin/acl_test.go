//go:build e2e

package kafkalogin

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

// An acl is one that docs/install.md asks for.
type acl struct {
	name      string
	operation kadm.ACLOperation
	on        resource
	// without is what the error says if this ACL alone is missing.
	without []string
}

// A resource is what an ACL is on, given the user's backfill topic.
type resource func(b *kadm.ACLBuilder, backfill string) *kadm.ACLBuilder

func source(b *kadm.ACLBuilder, _ string) *kadm.ACLBuilder { return b.Topics("orders") }

func backfillTopic(b *kadm.ACLBuilder, backfill string) *kadm.ACLBuilder { return b.Topics(backfill) }

func transactionalID(b *kadm.ACLBuilder, backfill string) *kadm.ACLBuilder {
	return b.TransactionalIDs("pinot-guard." + backfill)
}

const denied = "TOPIC_AUTHORIZATION_FAILED"

var readingACLs = []acl{
	{"read", kadm.OpRead, source, []string{"read a record", denied}},
	{"configs", kadm.OpDescribeConfigs, source, []string{"ends at 1, and its retention is 0s"}},
}

var backfillACLs = []acl{
	{"source-read", kadm.OpRead, source, []string{"read the source", denied}},
	{"source-configs", kadm.OpDescribeConfigs, source, []string{"describe the source", denied}},
	{"backfill-create", kadm.OpCreate, backfillTopic, []string{"create:", denied}},
	{"backfill-configs", kadm.OpDescribeConfigs, backfillTopic, []string{"open the writer", denied}},
	{"backfill-write", kadm.OpWrite, backfillTopic, []string{"open the writer", "writing to", denied}},
	{"backfill-read", kadm.OpRead, backfillTopic, []string{"read the copy", denied}},
	{"transaction", kadm.OpWrite, transactionalID, []string{"check the writer", "TRANSACTIONAL_ID_AUTHORIZATION_FAILED"}},
}

// grant takes a user whose backfill topic has the user's name.
func (b *broker) grant(t *testing.T, user string, acls []acl) {
	for _, a := range acls {
		request := kadm.NewACLs().Allow("User:" + user).Operations(a.operation).ResourcePatternType(kadm.ACLPatternLiteral)
		results, err := b.admin.CreateACLs(t.Context(), a.on(request, user))
		must(t, err)
		must(t, results[0].Err)
	}
}

func (b *broker) addACLUsers(t *testing.T) {
	b.grant(t, "reader", readingACLs)
	b.grant(t, "copier", backfillACLs)
	for _, acls := range [][]acl{readingACLs, backfillACLs} {
		for i, missing := range acls {
			b.grant(t, "no-"+missing.name, slices.Concat(acls[:i], acls[i+1:]))
		}
	}
	// Read brings Describe with it. With this, the lack of Read shows at the fetch and not before.
	describe := []acl{{operation: kadm.OpDescribe, on: source}}
	b.grant(t, "no-read", describe)
	b.grant(t, "no-source-read", describe)
}

func (b *broker) testReadingACLs(t *testing.T) {
	reader := b.tokenUser(t, "reader")
	must(t, reader.look(reader.pool()))
	for _, missing := range readingACLs {
		u := b.tokenUser(t, "no-"+missing.name)
		wantError(t, u.look(u.pool()), missing.without...)
	}
}

func (b *broker) testBackfillACLs(t *testing.T) {
	must(t, b.tokenUser(t, "copier").backfill("copier"))
	for _, missing := range backfillACLs {
		name := "no-" + missing.name
		t.Run(name, func(t *testing.T) {
			wantError(t, b.tokenUser(t, name).backfill(name), missing.without...)
		})
	}
}
