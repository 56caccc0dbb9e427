package cli

import (
	"fmt"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/pinot-guard/pinot-guard/shared/config"
)

// readConfig refuses a file that has lost all its settings since the last load.
// An editor or a failed template leaves such a file, and the defaults allow every remedy.
func (r *Runtime) readConfig() (c *config.Config, blank bool, err error) {
	path := r.app.configFile
	blankBefore := isBlank(path)
	if c, err = r.app.Config(); err != nil {
		return nil, false, err
	}
	blank = blankBefore || isBlank(path) // it may be rewritten while it is read
	if old := r.current.Load(); blank && old != nil && !old.fromBlank {
		return nil, false, fmt.Errorf("%s is empty, or has only comments, and it had settings before. If you want every default, write {} in it, or restart", path)
	}
	return c, blank, nil
}

// isBlank reports whether a file holds no YAML value. One that cannot be read is not known to hold any.
func isBlank(path string) bool {
	text, err := os.ReadFile(path)
	var document yaml.Node
	if err != nil || yaml.Unmarshal(text, &document) != nil {
		return true
	}
	return len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null"
}
