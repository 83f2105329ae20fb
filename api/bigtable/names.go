package bigtable

import (
	"strings"

	"github.com/tartandb/tartan/model"
)

// instance is a namespace for tables. Every one exists without being created.
type instance struct {
	project, id string
}

// localInstance holds the tables whose names in the store are plain. Any other's are project/instance/table.
var localInstance = instance{project: "local", id: "local"}

// cutResource takes "collection/ID" from the front of a name. The rest is empty or starts with a slash.
func cutResource(name, collection string) (id, rest string) {
	id, found := strings.CutPrefix(name, collection)
	if !found {
		return "", ""
	}
	if end := strings.IndexByte(id, '/'); end >= 0 {
		return id[:end], id[end:]
	}
	return id, ""
}

// cutInstance returns an instance with an empty id if the name does not start with one.
func cutInstance(name string) (_ instance, rest string) {
	project, rest := cutResource(name, "projects/")
	id, rest := cutResource(rest, "/instances/")
	if project == "" || id == "" {
		return instance{}, ""
	}
	return instance{project: project, id: id}, rest
}

func parseProject(name string) (string, error) {
	project, rest := cutResource(name, "projects/")
	if project == "" || rest != "" {
		return "", invalid("project name %s is not of the form projects/P", model.Quote(name))
	}
	return project, nil
}

func parseInstance(name string) (instance, error) {
	parent, rest := cutInstance(name)
	if parent.id == "" || rest != "" {
		return instance{}, invalid("instance name %s is not of the form projects/P/instances/I", model.Quote(name))
	}
	return parent, nil
}

// parseTable returns the store's name for a table.
func parseTable(name string) (string, error) {
	parent, rest := cutInstance(name)
	id, rest := cutResource(rest, "/tables/")
	if id == "" || rest != "" {
		return "", invalid("table name %s is not of the form projects/P/instances/I/tables/T", model.Quote(name))
	}
	return parent.table(id), nil
}

// parseTarget is parseTable for a data request, which may name a view instead.
func parseTarget(table, view string) (string, error) {
	if view != "" {
		return "", unsupported("authorized or materialized views")
	}
	return parseTable(table)
}

func (i instance) String() string { return "projects/" + i.project + "/instances/" + i.id }

// table returns the store's name for one of the instance's tables.
func (i instance) table(id string) string {
	if i == localInstance {
		return id
	}
	return i.project + "/" + i.id + "/" + id
}

// locateTable is the inverse of instance.table. It reports false for a name that this protocol cannot reach.
func locateTable(storeName string) (parent instance, id string, reachable bool) {
	switch parts := strings.Split(storeName, "/"); len(parts) {
	case 1:
		return localInstance, storeName, true
	case 3:
		parent = instance{project: parts[0], id: parts[1]}
		return parent, parts[2], parent != localInstance && parent.id != "" && parts[2] != ""
	}
	return instance{}, "", false
}
