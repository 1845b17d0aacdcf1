package config

import (
	"slices"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/redisconf"
	"go.yaml.in/yaml/v3"
)

// fromYAML reads the YAML form. It works on the node tree, because viper's own
// reader loses line numbers and turns a password such as 0123 into a number.
func (c *catalog) fromYAML(path, text string) ([]entry, error) {
	r := yamlReader{yamlTree: yamlTree{path: path}, catalog: c}
	root, err := r.parse(text)
	if err != nil || root == nil {
		return nil, err
	}
	fields, err := r.fields(root, 0)
	if err != nil {
		return nil, err
	}
	for _, field := range fields {
		if err := r.topLevel(field); err != nil {
			return nil, err
		}
	}
	return r.entries, nil
}

type yamlReader struct {
	yamlTree
	catalog *catalog
	entries []entry
}

func (r *yamlReader) topLevel(field yamlField) error {
	if field.name == "groups" {
		return r.groups(field)
	}
	if s := r.catalog.find(field.name, serverScope, supervisorScope); s != nil {
		return r.add(s, "", field)
	}
	if r.catalog.isForeign(field.name) {
		r.skip(field)
		return nil
	}
	if r.catalog.find(field.name, groupScope) != nil {
		return field.place.Errorf("%s belongs in an item of groups", field.name)
	}
	return directive.Unknown(field.place, "key", field.name, append(r.catalog.names(serverScope, supervisorScope), "groups"))
}

// skip keeps a foreign setting for an export, if its value has the shape of a directive's.
func (r *yamlReader) skip(field yamlField) {
	items, line := []*yaml.Node{field.value}, directive.Line{Place: field.place, Args: []string{field.name}}
	if field.value.Kind == yaml.SequenceNode {
		items = field.value.Content
	}
	for _, item := range items {
		word, err := r.scalar(field, item)
		if err != nil {
			return
		}
		if item.Tag == "!!bool" {
			word = strictSwitch(word)
		}
		line.Args = append(line.Args, word)
	}
	r.catalog.skipped = append(r.catalog.skipped, line)
}

func (r *yamlReader) groups(list yamlField) error {
	if list.value.Kind != yaml.SequenceNode {
		return list.place.Errorf(`groups must be a list, whose items start with "- name:"`)
	}
	for _, item := range list.value.Content {
		if err := r.group(item); err != nil {
			return err
		}
	}
	return nil
}

func (r *yamlReader) group(item *yaml.Node) error {
	fields, err := r.fields(item, 0)
	if err != nil {
		return err
	}
	monitorKeys := []string{"name", "host", "port", "quorum"}
	for _, field := range fields {
		if !slices.Contains(monitorKeys, field.name) && field.name != "cluster" && (field.name == "monitor" || r.catalog.find(field.name, groupScope) == nil) {
			options := slices.DeleteFunc(r.catalog.names(groupScope), func(name string) bool { return name == "monitor" })
			return directive.Unknown(field.place, "group key", field.name, slices.Concat(monitorKeys, options, []string{"cluster"}))
		}
	}
	var words []string
	for _, key := range monitorKeys {
		word, err := r.monitorWord(item, fields, key)
		if err != nil {
			return err
		}
		words = append(words, word)
	}
	cluster, err := r.isCluster(fields)
	if err != nil {
		return err
	}
	r.entries = append(r.entries, entry{setting: r.catalog.find("monitor", groupScope), place: r.place(item), group: words[0], values: words[1:], cluster: cluster})
	for _, field := range fields {
		if s := r.catalog.find(field.name, groupScope); s != nil {
			if err := r.add(s, words[0], field); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *yamlReader) isCluster(fields []yamlField) (bool, error) {
	i := slices.IndexFunc(fields, func(field yamlField) bool { return field.name == "cluster" })
	if i < 0 {
		return false, nil
	}
	word, err := r.scalar(fields[i], fields[i].value)
	if err != nil {
		return false, err
	}
	cluster, err := parseSwitch(word)
	if err != nil {
		return false, fields[i].place.Errorf("cluster: %w", err)
	}
	return cluster, nil
}

// monitorWord checks one part of a monitor line here, where its own line is known.
func (r *yamlReader) monitorWord(item *yaml.Node, fields []yamlField, key string) (string, error) {
	i := slices.IndexFunc(fields, func(field yamlField) bool { return field.name == key })
	if i < 0 {
		return "", r.place(item).Errorf("the group has no %s", key)
	}
	word, err := r.scalar(fields[i], fields[i].value)
	if err != nil {
		return "", err
	}
	switch key {
	case "name":
		err = checkGroupName(word)
	case "host":
		_, err = redisconf.ParseHost(word)
	case "port":
		_, err = portFrom(1)(word)
	case "quorum":
		_, err = parseCount(word)
	}
	if err != nil {
		return "", fields[i].place.Errorf("%s: %w", key, err)
	}
	return word, nil
}

// add reads a list as the lines of a setting that may be repeated, and otherwise as the words of one line.
func (r *yamlReader) add(s *setting, group string, field yamlField) error {
	items := []*yaml.Node{field.value}
	if field.value.Kind == yaml.SequenceNode && !s.takesOneValue() {
		items = field.value.Content
	}
	var words []string
	for _, item := range items {
		word, err := r.scalar(field, item)
		if err != nil {
			return err
		}
		words = append(words, word)
	}
	if !s.isRepeated() {
		e, err := newEntry(s, field.place, group, words)
		r.entries = append(r.entries, e)
		return err
	}
	for i, word := range words {
		e, err := newEntry(s, r.place(items[i]), group, []string{word})
		if err != nil {
			return err
		}
		r.entries = append(r.entries, e)
	}
	return nil
}
