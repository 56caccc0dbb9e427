package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Load reads a config file. Paths in it are relative to its folder. An error gives the file and the line, and quotes no secret.
func Load(path string) (*Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the config file: %w", err)
	}
	config, err := parse(text)
	if mistake, ok := errors.AsType[*mistake](err); ok {
		return nil, fmt.Errorf("%s:%d: %w%s", path, mistake.line, err, spaceHint(string(text), mistake.line))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w%s", path, err, syntaxHint(string(text)))
	}
	config.setDirectory(filepath.Dir(path))
	return config, nil
}

// syntaxHint looks for what comes along when YAML is pasted, and is hard to see.
func syntaxHint(text string) string {
	for i, line := range strings.Split(text, "\n") {
		switch rest := strings.TrimLeft(line, " "); {
		case strings.HasPrefix(rest, "\t"):
			return fmt.Sprintf("; line %d is indented with a tab, and YAML takes only spaces", i+1)
		case strings.HasPrefix(rest, "```"):
			return fmt.Sprintf("; remove the Markdown fence on line %d", i+1)
		case strings.Contains(line, "\u00a0"):
			return fmt.Sprintf("; line %d has a non-breaking space", i+1)
		}
	}
	return ""
}

// spaceHint is for a line that is valid YAML, but means something else: a non-breaking space after a key joins it to its value.
func spaceHint(text string, line int) string {
	lines := strings.Split(text, "\n")
	if line < 1 || line > len(lines) || !strings.Contains(lines[line-1], "\u00a0") {
		return ""
	}
	return fmt.Sprintf("; line %d has a non-breaking space", line)
}

// An editor or a failed template leaves a blank file.
var errBlank = errors.New("the file is empty, or has only comments, and the defaults allow every automatic remedy. If you want them, write {} in it")

func parse(text []byte) (*Config, error) {
	config := Default()
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root yaml.Node
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, errBlank
	} else if err != nil {
		return nil, syntaxError(err, string(text))
	}
	for {
		var more yaml.Node
		if err := decoder.Decode(&more); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(err, string(text))
		}
		if more.Content[0].ShortTag() != nullTag {
			return nil, mistakeAt(&more, "", "a second YAML document starts here; merge it with the first")
		}
	}
	if root.Content[0].ShortTag() == nullTag {
		return nil, errBlank
	}
	// This finds runaway aliases, before check follows them.
	if err := checkSyntax(&root); err != nil {
		return nil, err
	}
	if err := check(root.Content[0], reflect.TypeFor[Config](), ""); err != nil {
		return nil, err
	}
	if err := root.Decode(config); err != nil {
		return nil, err
	}
	if err := config.inherit(&root); err != nil {
		return nil, err
	}
	return config, cmp.Or(
		checkOrder(tableRulesPath, config.Remediation.listed()),
		checkOrder(neverIdlePath, config.NeverIdle.listed()),
		config.Owners.checkOrder(),
	)
}

// inherit decodes each table rule again, on top of the general settings, and notes where the rules stand.
// A max_concurrent that the file sets holds after a storm too.
func (c *Config) inherit(root *yaml.Node) error {
	var file struct {
		Remediation yaml.Node
		NeverIdle   []yaml.Node `yaml:"never_idle"`
		Owners      []yaml.Node
	}
	var remediation struct{ Tables []yaml.Node }
	if err := root.Decode(&file); err != nil {
		return err
	}
	if err := file.Remediation.Decode(&remediation); err != nil {
		return err
	}
	r := &c.Remediation
	r.origin = originOf(&file.Remediation)
	if r.origin.sets("max_concurrent") && !r.origin.sets("max_concurrent_after_storm") {
		r.MaxConcurrentAfterStorm = r.MaxConcurrent
	}
	for i, node := range remediation.Tables {
		r.Tables[i] = TableRule{TableSettings: r.TableSettings, origin: originOf(&node)}
		if err := node.Decode(&r.Tables[i]); err != nil {
			return err
		}
	}
	for i, node := range file.NeverIdle {
		c.NeverIdle[i].line = node.Line
	}
	for i, node := range file.Owners {
		c.Owners[i].line = node.Line
	}
	return nil
}

func (c *Config) setDirectory(dir string) {
	join := func(path *string) {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	c.Controller.SetDirectory(dir)
	c.Broker.SetDirectory(dir)
	join(&c.Webhook.KeyFile)
	join(&c.Webhook.ReadKeyFile)
	join(&c.Slack.WebhookURLFile)
	if kubernetes := c.Remediation.Restart.Kubernetes; kubernetes != nil {
		join(&kubernetes.KubeconfigFile)
	}
	if webhook := c.Remediation.Restart.Webhook; webhook != nil {
		join(&webhook.URLFile)
		webhook.HTTPConfig.SetDirectory(dir)
	}
	for _, cluster := range c.Kafka.Clusters {
		cluster.TLSConfig.SetDirectory(dir)
		if cluster.SASL == nil {
			continue
		}
		join(&cluster.SASL.PasswordFile)
		join(&cluster.SASL.TokenFile)
		if oauth2 := cluster.SASL.OAuth2; oauth2 != nil {
			join(&oauth2.ClientSecretFile)
			oauth2.TLSConfig.SetDirectory(dir)
		}
	}
}
