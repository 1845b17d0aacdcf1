package api

import (
	"encoding/json"
	"flag"
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/operator/snapshot"
	"github.com/picket-ha/picket/internal/testbed"
)

var updateOpenAPI = flag.Bool("update", false, "rewrite openapi.json")

// object is any part of the OpenAPI file.
type object = map[string]any

func components() map[string]reflect.Type {
	return map[string]reflect.Type{
		"Error": reflect.TypeFor[failure](), "Event": reflect.TypeFor[journal.Event](),
		"Failover": reflect.TypeFor[journal.Failover](), "Group": reflect.TypeFor[snapshot.Group](),
	}
}

// schemaOf refers to these components, and spells out all other types.
func schemaOf(t *testing.T, of reflect.Type, referred map[string]reflect.Type) *jsonschema.Schema {
	known := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[journal.ID](): {Type: "string"}, reflect.TypeFor[json.RawMessage](): {Type: "object"},
	}
	for name, component := range referred {
		known[component] = &jsonschema.Schema{Ref: "#/components/schemas/" + name}
	}
	schema, err := jsonschema.ForType(of, &jsonschema.ForOptions{TypeSchemas: known})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// allowMore leaves room for the fields of later releases.
func allowMore(schema *jsonschema.Schema) *jsonschema.Schema {
	if schema != nil {
		if schema.Properties != nil {
			schema.AdditionalProperties = nil
		}
		allowMore(schema.Items)
		for _, property := range schema.Properties {
			allowMore(property)
		}
	}
	return schema
}

func parametersOf(r route) []object {
	text, texts := object{"type": "string"}, object{"type": "array", "items": object{"type": "string"}}
	inQuery := map[string]object{
		"group": {"schema": texts, "description": "Patterns for the names of groups."},
		"event": {"schema": texts, "description": "Patterns for the names of events."},
		"after": {"schema": text, "description": "The ID to resume after, or 0 for the oldest event. The header Last-Event-ID overrides it."},
		"with":  {"schema": object{"enum": []string{"peers"}}, "description": "Takes each failover from the supervisor that led it, if that one answers."},
		"node":  {"schema": text, "description": "HOST:PORT. By default, the one in HAProxy's X-Haproxy-Server-State."},
	}
	parameters := []object{}
	for _, match := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(r.path, -1) {
		parameters = append(parameters, object{"name": match[1], "in": "path", "required": true, "schema": text})
	}
	for _, name := range r.query {
		parameter := object{"name": name, "in": "query"}
		maps.Copy(parameter, inQuery[name])
		parameters = append(parameters, parameter)
	}
	return parameters
}

func operationOf(t *testing.T, r route) object {
	content := func(kind string, of reflect.Type) object {
		return object{kind: object{"schema": allowMore(schemaOf(t, of, components()))}}
	}
	operation := object{"summary": r.summary, "parameters": parametersOf(r), "responses": object{
		"200":     object{"description": "Success.", "content": content(r.contentType, r.reply)},
		"default": object{"description": "Failure.", "content": content(jsonType, reflect.TypeFor[failure]())},
	}}
	if r.request != nil {
		operation["requestBody"] = object{"content": object{jsonType: object{"schema": schemaOf(t, r.request, nil)}}}
	}
	if r.right != "" {
		security := []object{{"user": []string{}}}
		if r.method == http.MethodGet {
			security = append(security, object{})
		}
		operation["security"], operation["description"] = security, "Needs the right to "+r.right+"."
	}
	return operation
}

func TestOpenAPIFileIsCurrent(t *testing.T) {
	paths, schemas := map[string]object{}, object{}
	for _, r := range new(web).routes() {
		if paths[r.path] == nil {
			paths[r.path] = object{}
		}
		paths[r.path][strings.ToLower(r.method)] = operationOf(t, r)
	}
	for name, component := range components() {
		others := components()
		delete(others, name)
		schemas[name] = allowMore(schemaOf(t, component, others))
	}
	want, err := json.MarshalIndent(object{
		"openapi": "3.1.0", "info": object{"title": "Picket", "version": "1"}, "paths": paths,
		"components": object{"schemas": schemas, "securitySchemes": object{"user": object{"type": "http", "scheme": "basic"}}},
	}, "", " ")
	if err == nil && *updateOpenAPI {
		err = os.WriteFile("openapi.json", append(want, '\n'), 0o600)
	} else if openAPI != string(want)+"\n" {
		t.Error("openapi.json is out of date: run go test ./api -run OpenAPI -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestRepliesFitTheirSchemas(t *testing.T) {
	site := newSite(t, Options{})
	site.failOver("g")
	for _, r := range new(web).routes() {
		if r.method != http.MethodGet || r.contentType != jsonType {
			continue
		}
		path := strings.NewReplacer("{group}", "g", "{role}", "primary?node=127.0.0.1:1").Replace(r.path)
		status, text := testbed.Request(t, r.method, site.url+path, "")
		schema, err := schemaOf(t, r.reply, nil).Resolve(nil)
		var reply object
		if err == nil {
			err = json.Unmarshal([]byte(text), &reply)
		}
		if err == nil {
			err = schema.Validate(reply)
		}
		if err != nil || status != http.StatusOK {
			t.Errorf("%s: status %d, %v in %.500s", path, status, err, text)
		}
	}
}
