package stack

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// StartMinion starts a minion. The class path must have Pinot's built-in tasks, which the controller needs too.
func (c *Cluster) StartMinion(ctx context.Context) (*Process, error) {
	// With pinot.minion.port, it would listen on every address.
	port := freePort()
	minion, err := c.startPinot("minion", "org.apache.pinot.minion.MinionStarter", nil,
		listener("pinot.minion.adminapi", port),
		ownAddressByName,
		"pinot.minion.host="+loopback,
	)
	if err != nil {
		return nil, err
	}
	return minion, minion.awaitURL(ctx, "http://"+address(port)+"/health")
}

// RunTask has the controller schedule one of the table's tasks, and waits until the minion has ended it.
// It returns the state of each subtask, and none if the controller found no work. A task completes even if they all fail.
func (t *Table) RunTask(ctx context.Context, taskType string) (map[string]string, error) {
	c := t.cluster
	query := url.Values{"taskType": {taskType}, "tableName": {t.Name + "_REALTIME"}}
	scheduled, err := askController[map[string]string](ctx, c, http.MethodPost, "/tasks/schedule?"+query.Encode())
	if err != nil {
		return nil, err
	}
	if failure := scheduled["generationErrors"] + scheduled["schedulingErrors"]; failure != "" {
		return nil, fmt.Errorf("schedule %s for %s: %s", taskType, t.Name, failure)
	}
	task := scheduled[taskType]
	if task == "" {
		return nil, nil
	}
	if err := Await(ctx, 3*time.Minute, func() error {
		state, err := askController[string](ctx, c, http.MethodGet, "/tasks/task/"+task+"/state")
		if err == nil && state != "COMPLETED" && state != "FAILED" {
			err = fmt.Errorf("%s is %q", task, state)
		}
		return err
	}); err != nil {
		return nil, err
	}
	return askController[map[string]string](ctx, c, http.MethodGet, "/tasks/subtask/"+task+"/state")
}

// The broker sets the time boundary an hour before the newest offline row of an HOURLY table, and otherwise a day before it.
const offlineHalf = `{"tableName": %q, "tableType": "OFFLINE", "tenants": {}, "metadata": {}, "tableIndexConfig": {},
  "segmentsConfig": {"timeColumnName": "timestamp", "replication": "%d"},
  "ingestionConfig": {"batchIngestionConfig": {"segmentIngestionType": "APPEND", "segmentIngestionFrequency": "HOURLY"}}}`

// AddOfflineHalf makes the table a hybrid one. The Undo drops that half.
func (t *Table) AddOfflineHalf(ctx context.Context) (Undo, error) {
	undo := func() error {
		return t.call(context.WithoutCancel(ctx), http.MethodDelete, "/tables/"+t.Name+"?type=offline", "")
	}
	return undo, t.call(ctx, http.MethodPost, "/tables", fmt.Sprintf(offlineHalf, t.Name, t.Replicas))
}

// OfflineRows counts the rows that queries of a hybrid table get from its offline half: those up to the time boundary.
func (t *Table) OfflineRows(ctx context.Context) (int, error) {
	boundary, err := askPinot[struct{ TimeValue string }](ctx, http.MethodGet, t.cluster.BrokerURL+"/debug/timeBoundary/"+t.Name)
	if err != nil {
		return 0, err
	}
	rows, err := t.cluster.Query(ctx, fmt.Sprintf(`SELECT COUNT(*) FROM %s_OFFLINE WHERE "timestamp" <= %s`, t.Name, boundary.TimeValue))
	if err != nil {
		return 0, err
	}
	return int(rows[0][0]), nil
}
