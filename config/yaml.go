package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// bareStdout finds the one URL that YAML takes for a key, because it ends in a colon.
var bareStdout = regexp.MustCompile(`(?m)^[^#\n]*url:\s+stdout:(?:[\s,}]|$)`)

// readYAML returns a file's settings with every value as it was typed: to YAML
// itself, the name 007 is the number 7.
func readYAML(path string) (settings map[string]any, _ error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bareStdout.Match(data) {
		return nil, errors.New(`YAML takes the colon of stdout: for the end of a key; write url: "stdout:"`)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf(`%w; indent with spaces, and put single quotes around a value that begins with " or * or holds ": "`, err)
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	if root := document.Content[0]; root.Kind != yaml.MappingNode && root.ShortTag() != "!!null" { // the decoder's error would quote it
		return nil, errors.New("it is not a YAML mapping, with lines such as name: orders")
	}
	asTyped(&document)
	err = document.Decode(&settings)
	return settings, err
}

func asTyped(n *yaml.Node) {
	if n.Kind == yaml.ScalarNode && n.ShortTag() != "!!null" && n.ShortTag() != "!!merge" {
		n.Tag = "!!str"
	}
	for _, child := range n.Content {
		asTyped(child)
	}
}
