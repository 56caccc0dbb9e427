package facts

import (
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Layout is one server's place in the whole cluster, whatever our table filters say.
type Layout struct {
	Server string
	// Err is the failure of any read. The fields below are then void.
	Err error
	// Shares has the tables that the server has a part in.
	Shares map[pinot.TypedTable]pinot.Share
	// Rebalancing has the tables that are being rebalanced, on any server.
	Rebalancing []pinot.TypedTable
	// Others are the other servers that have a part in any table. Away has those of them that take no queries now.
	Others, Away []string
	// PeerErr means that a server which shares a table with this one does not answer on its admin port.
	PeerErr error
	// State and Session are the server's own. A server that is down has no session.
	State   health.ServerState
	Session string
	// Closed means that a person has disabled the server, or closed it to queries.
	Closed bool
	// Startup is from the server's own settings. It is void if StartupErr is set.
	Startup    pinot.Startup
	StartupErr error
	// NotKafka has, in order, the server's tables that read another kind of stream. It is read only if Startup.MayEndWaitEarly.
	NotKafka []string
}
