package config

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/picket-ha/picket/internal/directive"
)

const (
	// maxYAMLBytes bounds the node tree, which is far larger than its text.
	maxYAMLBytes = 4 << 20
	// maxYAMLExpansion bounds the keys and values that are read, with aliases written out.
	maxYAMLExpansion = 4 * maxYAMLBytes
	maxMergeDepth    = 16
)

// yamlTree walks one document, following aliases and merge keys within bounds.
type yamlTree struct {
	path     string
	expanded int
}

type yamlField struct {
	// name is in lower case.
	name  string
	place directive.Place
	value *yaml.Node
}

func (t *yamlTree) place(node *yaml.Node) directive.Place {
	return directive.Place{Source: t.path, Line: node.Line}
}

// parse returns nil for a file that holds nothing.
func (t *yamlTree) parse(text string) (*yaml.Node, error) {
	if len(text) > maxYAMLBytes {
		return nil, directive.Place{Source: t.path}.Errorf("the file is larger than %d MiB", maxYAMLBytes>>20)
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, t.syntaxError(err, text)
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, t.place(&document).Errorf("a second YAML document starts here; only one is allowed")
		default:
			root = document.Content[0]
		}
	}
}

// syntaxError rewords the library's error as file:line. The one that quotes
// the input is for an unknown alias, which may be a password that starts with *.
func (t *yamlTree) syntaxError(err error, text string) error {
	place, cause := directive.Place{Source: t.path}, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(cause); match != nil {
		place.Line, _ = strconv.Atoi(match[1])
		cause = match[2]
	}
	if match := regexp.MustCompile(`^unknown anchor '(.*)' referenced`).FindStringSubmatch(cause); match != nil {
		before, _, _ := strings.Cut(text, "*"+match[1])
		place.Line = 1 + strings.Count(before, "\n")
		cause = "an alias has no anchor; put quotes around a value that starts with *"
	}
	if strings.Contains(cause, "cannot start any token") {
		place.Line = max(place.Line, 1) // The library names no line when it is the first.
		cause += ", such as a tab in the indentation, or an unquoted @, % or `"
	}
	// The library stumbles only some lines after one that was pasted from a web page.
	if match := regexp.MustCompile(`(?m)^[ -]*([\w-]+:)?\x{a0}`).FindStringIndex(text); match != nil {
		place.Line, cause = 1+strings.Count(text[:match[0]], "\n"), "the line has a no-break space where it needs a plain one"
	}
	return place.Errorf("not valid YAML: %s", cause)
}

// visit follows an alias, and counts the node against the limit.
func (t *yamlTree) visit(node *yaml.Node) (*yaml.Node, error) {
	const nodeCost = 8
	place := t.place(node)
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if t.expanded += nodeCost + len(node.Value); t.expanded > maxYAMLExpansion {
		return nil, place.Errorf("with its aliases written out, the file is larger than %d MiB", maxYAMLExpansion>>20)
	}
	return node, nil
}

// fields lists a mapping's own fields, then those that it merges and does not override.
func (t *yamlTree) fields(node *yaml.Node, depth int) ([]yamlField, error) {
	mapping, err := t.visit(node)
	if err != nil {
		return nil, err
	}
	if mapping.Kind != yaml.MappingNode {
		return nil, t.place(node).Errorf(`expected lines of the form "key: value"`)
	}
	var fields, merged []yamlField
	seen := make(map[string]bool)
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, keyErr := t.visit(mapping.Content[i])
		value, valueErr := t.visit(mapping.Content[i+1])
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return nil, err
		}
		field := yamlField{name: strings.ToLower(key.Value), place: t.place(key), value: value}
		if mapping.Style&yaml.FlowStyle != 0 && value.Tag == "!!null" {
			// The key is not shown: it may be the half of a password after its comma.
			return nil, field.place.Errorf("a key has no value; between braces, put quotes around a value that holds a comma")
		}
		if seen[field.name] {
			return nil, field.place.Errorf("the key %s is given twice", directive.SafeName(field.name))
		}
		seen[field.name] = true
		if key.Tag != "!!merge" {
			fields = append(fields, field)
		} else if merged, err = t.merge(field, depth+1); err != nil {
			return nil, err
		}
	}
	for _, field := range merged {
		if !seen[field.name] {
			fields, seen[field.name] = append(fields, field), true
		}
	}
	return fields, nil
}

func (t *yamlTree) merge(field yamlField, depth int) ([]yamlField, error) {
	if depth > maxMergeDepth {
		return nil, field.place.Errorf("merges are nested more than %d deep", maxMergeDepth)
	}
	sources := []*yaml.Node{field.value}
	if field.value.Kind == yaml.SequenceNode {
		sources = field.value.Content
	}
	var merged []yamlField
	for _, source := range sources {
		fields, err := t.fields(source, depth)
		if err != nil {
			return nil, err
		}
		merged = append(merged, fields...)
	}
	return merged, nil
}

// scalar returns a value as it was typed. A password that YAML takes for a
// comment or a tag must be an error, or it would quietly become no password.
func (t *yamlTree) scalar(field yamlField, node *yaml.Node) (string, error) {
	node, err := t.visit(node)
	switch {
	case err != nil:
		return "", err
	case node.Kind != yaml.ScalarNode:
		return "", field.place.Errorf("%s: expected a single value; put quotes around one that holds YAML's punctuation", field.name)
	case node.Tag == "!!null" || (node.Style == 0 && node.Value == ""):
		return "", field.place.Errorf("%s: the value is missing; put quotes around one that is empty or starts with #, & or !", field.name)
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		return "", field.place.Errorf("%s: YAML tags are not allowed; put quotes around a value that starts with !", field.name)
	}
	return node.Value, nil
}
