package config

import (
	"cmp"
	"errors"
	"net/url"
	"reflect"
	"regexp"
	"slices"

	promconfig "github.com/prometheus/common/config"
	"go.yaml.in/yaml/v3"
)

var errTokenURL = errors.New("token_url is not an address that starts with https:// or http://")

// parseWebAddress returns no error, as that of the library would quote the address.
func parseWebAddress(text string) (address *url.URL, ok bool) {
	address, err := url.Parse(text)
	return address, err == nil && address.Host != "" && (address.Scheme == "https" || address.Scheme == "http")
}

// validateHTTP adds to the checks of Prometheus's types, which take a login with nothing in it.
func validateHTTP(value any) error {
	switch v := value.(type) {
	case *promconfig.BasicAuth:
		if v.Username == "" && v.UsernameFile == "" {
			return errors.New("needs username")
		}
	case *promconfig.Authorization:
		if v.Credentials == "" && v.CredentialsFile == "" {
			return errors.New("needs credentials_file or credentials")
		}
	case *promconfig.OAuth2:
		if _, ok := parseWebAddress(v.TokenURL); !ok {
			return errTokenURL
		}
	case *promconfig.Header:
		if len(v.Files)+len(v.Secrets)+len(v.Values) == 0 {
			return errors.New("a header needs files, secrets or values")
		}
	}
	return nil
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// checkHeaders keeps the headers' names out of its errors. A name that lacks a space after its colon includes the value.
func checkHeaders(node *yaml.Node, path string) error {
	const shape = "takes headers, such as {X-Key: {files: [key-file]}}"
	if node.Kind != yaml.MappingNode {
		return mistakeAt(node, path, shape)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		var err error
		switch {
		case key.ShortTag() == mergeTag:
			for _, merged := range mergedMaps(value) {
				err = cmp.Or(err, checkHeaders(merged, path))
			}
		case !headerName.MatchString(key.Value) || value.Kind == yaml.ScalarNode:
			err = mistakeAt(key, path, shape)
		default:
			err = check(value, reflect.TypeFor[promconfig.Header](), path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkProxyURL also refuses what parses as something else: a password with a slash in it would be dialled as a port.
func checkProxyURL(node *yaml.Node, path string) error {
	address, err := url.Parse(node.Value)
	isProxy := err == nil && address.Host != "" && slices.Contains([]string{"http", "https", "socks5", "socks5h"}, address.Scheme)
	if !isProxy || len(address.Path) > len("/") || address.RawQuery != "" || address.Fragment != "" {
		return mistakeAt(node, path, "takes an address such as http://user:password@proxy:3128, in which signs in the password are percent-encoded")
	}
	return nil
}
