package driver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tartandb/tartan/model"
)

// REST is Tartan's REST API. Keys and values must be UTF-8.
type REST struct {
	client *http.Client
	base   string
}

// NewREST returns a client that keeps a connection for each caller.
func NewREST(addr string) REST {
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	return REST{client: &http.Client{Transport: transport}, base: "http://" + addr + "/v1"}
}

// Do sends a request to a path under /v1, and gives consume the body of a reply that is not an error.
func (r REST) Do(ctx context.Context, method, path string, body []byte, consume func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, r.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	return r.send(request, consume)
}

func (r REST) send(request *http.Request, consume func(io.Reader) error) error {
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		message, _ := io.ReadAll(response.Body) // only to explain the status
		return fmt.Errorf("%s %.200s: %s: %s", request.Method, request.URL, response.Status, message)
	}
	if consume != nil {
		if err := consume(response.Body); err != nil {
			return err
		}
	}
	_, err = io.Copy(io.Discard, response.Body) // so that the connection is used again
	return err
}

// call sends body as JSON, and decodes the reply into reply unless that is nil.
func (r REST) call(ctx context.Context, method, path string, body, reply any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	if reply == nil {
		return r.Do(ctx, method, path, data, nil)
	}
	return r.Do(ctx, method, path, data, func(input io.Reader) error { return json.NewDecoder(input).Decode(reply) })
}

type object = map[string]any

// CreateTable keeps of each family's options only the number of versions.
func (r REST) CreateTable(ctx context.Context, schema model.Table) error {
	families := object{}
	for _, family := range schema.Families {
		families[family.Name] = object{"max_versions": family.Rule.MaxVersions}
	}
	return r.call(ctx, http.MethodPut, "/tables/"+schema.Name, object{"families": families}, nil)
}

// CountResults runs a statement.
func (r REST) CountResults(ctx context.Context, sql string) (int, error) {
	var reply struct{ Rows []json.RawMessage }
	err := r.call(ctx, http.MethodPost, "/query", object{"sql": sql}, &reply)
	return len(reply.Rows), err
}

// Table returns a handle.
func (r REST) Table(name string) Table { return restTable{r, "/tables/" + name + "/rows"} }

// Close closes the connections.
func (r REST) Close() error {
	r.client.CloseIdleConnections()
	return nil
}

type restTable struct {
	rest REST
	rows string // the path of the table's rows
}

func (t restTable) row(key string) string { return t.rows + "/" + url.PathEscape(key) }

func (t restTable) Write(ctx context.Context, writes []model.Write) error {
	if len(writes) > 1 {
		return t.rest.Do(ctx, http.MethodPost, t.rows, JSONLines(writes...), nil)
	}
	write := writes[0]
	path, first := t.row(write.Key), write.Mutations[0]
	column := first.Family + ":" + first.Qualifier
	switch {
	case write.If != nil: // from model.IfExists
		condition := object{"column": write.If.Filter.Family + ":" + write.If.Filter.Range.Start, "exists": true}
		return t.mutate(ctx, path, object{"if": condition, "then": []object{{"set": column, "value": first.Value}}})
	case first.Kind == model.MutationIncrement:
		return t.mutate(ctx, path, object{"then": []object{{"increment": column, "by": first.Delta}}})
	case first.Kind == model.MutationDeleteRow:
		return t.rest.Do(ctx, http.MethodDelete, path, nil, nil)
	case first.Kind == model.MutationDeleteColumns:
		query := url.Values{"start": {first.Qualifier}, "end": {first.QualifierEnd}}
		return t.rest.Do(ctx, http.MethodDelete, path+"/"+first.Family+"?"+query.Encode(), nil, nil)
	}
	return t.rest.call(ctx, http.MethodPut, path, JSONCells(write.Mutations), nil)
}

func (t restTable) mutate(ctx context.Context, path string, body object) error {
	var reply struct{ Matched bool }
	if err := t.rest.call(ctx, http.MethodPost, path, body, &reply); err != nil || reply.Matched {
		return err
	}
	return errUnmatched
}

func (t restTable) Read(ctx context.Context, read *model.Read, tally *Tally) error {
	if read.ColumnLimit > 0 {
		return t.readPage(ctx, read, tally)
	}
	options, err := readOptions(read)
	if err != nil {
		return err
	}
	query := url.Values{}
	for name, value := range options {
		query.Set(name, value)
	}
	consume := func(body io.Reader) error { return tallyJSON(body, read, tally) }
	if len(read.Keys) == 1 {
		return t.rest.Do(ctx, http.MethodGet, t.row(read.Keys[0])+"?"+query.Encode(), nil, consume)
	}
	query["key"] = read.Keys
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.rest.base+t.rows+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/x-ndjson")
	return t.rest.send(request, consume)
}

// readPage reads one page of a wide row.
func (t restTable) readPage(ctx context.Context, read *model.Read, tally *Tally) error {
	columns := read.Columns[0]
	query := url.Values{"limit": {strconv.Itoa(read.ColumnLimit)}, "reverse": {strconv.FormatBool(read.ReverseColumns)}}
	if columns.Qualifiers.Start != "" {
		query.Set("start", columns.Qualifiers.Start)
	}
	var page struct {
		Columns []struct{ Name, Value string }
	}
	err := t.rest.Do(ctx, http.MethodGet, t.row(read.Keys[0])+"/"+columns.Family+"?"+query.Encode(), nil,
		func(body io.Reader) error { return json.NewDecoder(body).Decode(&page) })
	tally.StartRow(read.Keys[0])
	for _, column := range page.Columns {
		tally.AddCell(column.Name, column.Value)
	}
	return err
}
