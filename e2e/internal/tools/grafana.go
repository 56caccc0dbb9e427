package tools

import (
	"context"
	"path/filepath"
	"strings"
)

// A Grafana is a release of Grafana, with the React that its packages ask for.
type Grafana struct{ Version, react string }

// Grafanas are the oldest release that the manual names, and the newest.
var Grafanas = []Grafana{
	{Version: "10.0.0", react: "18.2.0"},
	{Version: "13.2.3", react: "19.2.0"},
}

// publishedBefore pins what those packages need in turn, as a lock file would. Move it on with the newest release.
const publishedBefore = "2026-12-28"

// Data returns the environment in which node finds this release's @grafana/data, and the jsdom that it needs to load.
func (g Grafana) Data(ctx context.Context) (env []string, err error) {
	if err := Require("node", "npm"); err != nil {
		return nil, err
	}
	install := []string{
		"npm", "install", "--prefix=.", "--ignore-scripts", "--no-audit", "--no-fund", "--before=" + publishedBefore,
		"@grafana/data@" + g.Version, "react@" + g.react, "react-dom@" + g.react, "jsdom@22.1.0",
	}
	name := "grafana-data@" + g.Version + "-" + digest([]byte(strings.Join(install, " ")))
	dir, err := cached(name, func(dir string) error { return run(ctx, dir, nil, install...) })
	return []string{"NODE_PATH=" + filepath.Join(dir, "node_modules")}, err
}
