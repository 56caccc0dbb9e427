package stack

import (
	"encoding/json"
	"fmt"
)

// with returns the config as JSON, with the overlays laid over it.
func (c tableConfig) with(overlays []string) (json.RawMessage, error) {
	config, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	for _, overlay := range overlays {
		if config, err = layOver(config, json.RawMessage(overlay)); err != nil {
			return nil, fmt.Errorf("lay %s over the config of %s: %w", overlay, c.TableName, err)
		}
	}
	return config, nil
}

// layOver joins two objects key by key. Any other value replaces the one below it.
func layOver(below, above json.RawMessage) (json.RawMessage, error) {
	var joined, added map[string]json.RawMessage
	areObjects := json.Unmarshal(below, &joined) == nil && json.Unmarshal(above, &added) == nil
	if !areObjects {
		return json.Marshal(above) // which fails if it is not JSON
	}
	for key, value := range added {
		var err error
		if joined[key], err = layOver(joined[key], value); err != nil {
			return nil, err
		}
	}
	return json.Marshal(joined)
}
