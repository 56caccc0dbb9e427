package pinottest

import (
	"net/http"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

var (
	// noRoute is the reply to a path that the release does not have.
	noRoute = failure{http.StatusNotFound, "HTTP 404 Not Found"}
	// notFound is the reply about a thing that does not exist. wordNotFound adds the words.
	notFound = failure{Code: http.StatusNotFound}
)

// wordNotFound names what is missing, in the words that Pinot has for the route.
func wordNotFound(r *http.Request) failure {
	var text string
	switch {
	case strings.HasPrefix(r.URL.Path, "/zk/"):
		text = "ZKPath " + r.URL.Query().Get("path") + " does not exist"
	case strings.HasPrefix(r.URL.Path, "/instances/"):
		text = "Instance " + r.PathValue("name") + " not found"
	case strings.HasSuffix(r.URL.Path, "/idealstate"), strings.HasSuffix(r.URL.Path, "/externalview"):
		text = "Table not found"
	case r.PathValue("segment") != "":
		text = "Failed to find segment: " + r.PathValue("segment") + " in table: " + r.PathValue("table")
	default:
		text = "Table " + pinot.TableName(r.PathValue("table")+r.URL.Query().Get("tableName")) + "_REALTIME does not exist"
	}
	return failure{http.StatusNotFound, text}
}
