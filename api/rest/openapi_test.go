package rest

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
)

var specification = sync.OnceValues(func() (*openapi3.T, error) {
	document, err := openAPI()
	if err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(document)
})

var pathVariable = regexp.MustCompile(`\{\w+\}`)

// conforms checks a reply against the document's schema for its route and status.
func conforms(method, target string, got answer) error {
	document, err := specification()
	if err != nil {
		return err
	}
	path, _, _ := strings.Cut(target, "?")
	response := document.Components.Responses["Error"]
	for template, item := range document.Paths.Map() {
		operation := item.GetOperation(method)
		if operation != nil && got.status < 400 && regexp.MustCompile("^"+pathVariable.ReplaceAllString(template, "[^/]*")+"$").MatchString(path) {
			response = operation.Responses.Status(got.status)
		}
	}
	if response == nil {
		return errors.New("its status is not listed")
	}
	content := response.Value.Content.Get("application/json")
	if content == nil {
		return nil
	}
	var value any
	if err := json.Unmarshal([]byte(got.body), &value); err != nil {
		return err
	}
	return content.Schema.Value.VisitJSON(value)
}

func TestOpenAPIListsExactlyTheRoutes(t *testing.T) {
	f := start(t, func(o *Options) { o.Profiling = true })
	served := f.send("GET /openapi.json", nil)
	f.want(served, http.StatusOK, `"openapi"`)
	document, err := openapi3.NewLoader().LoadFromData([]byte(served.body))
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}

	type summary struct{ Name, Scope, Params string }
	documented, routed := map[string]summary{}, map[string]summary{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			var params []string
			for _, param := range operation.Parameters {
				params = append(params, param.Value.Name)
			}
			slices.Sort(params)
			documented[method+" "+path] = summary{operation.OperationID, operation.Extensions["x-scope"].(string), strings.Join(params, ",")}
		}
	}
	for _, r := range (&handler{Options: f.options}).routes() {
		routed[r.method+" "+r.path] = summary{r.name, r.scope.String(), strings.Join(slices.Sorted(slices.Values(r.params)), ",")}
	}
	if difference := cmp.Diff(documented, routed); difference != "" {
		t.Errorf("-documented +routed:\n%s", difference)
	}
}
