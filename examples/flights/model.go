package main

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/tartandb/tartan/client"
)

// Flight is a row of the tall table. Its identity is in one family and its numbers are in another, so a query that adds
// up miles reads no names.
type Flight struct {
	Carrier  string    `tartan:"route:carrier"`
	Number   int64     `tartan:"route:flight"`
	Origin   string    `tartan:"route:origin"`
	Dest     string    `tartan:"route:dest"`
	Plane    string    `tartan:"route:tailnum,omitempty"`
	Hour     time.Time `tartan:"route:time_hour"`
	Distance int       `tartan:"stats:distance"`
	Delay    *int      `tartan:"stats:dep_delay"` // nil for a cancelled flight
}

// key puts an airport's departures together, the latest first. The carrier and the number make it unique.
func (f Flight) key() string {
	return client.Key{}.Text(f.Origin).Desc().Time(f.Hour).Text(f.Carrier).Int(f.Number).String()
}

// Leg is what a plane's row holds about one of its flights, as JSON in one column.
type Leg struct {
	Origin string `json:"origin"`
	Dest   string `json:"dest"`
}

// legID names that column, so that a plane's flights are in order of time.
func (f Flight) legID() string {
	return client.Key{}.Time(f.Hour).Text(f.Carrier).Int(f.Number).String()
}

// Plane is a row of the wide table. Saving one adds the entries of its maps to the row.
type Plane struct {
	Legs     map[string]Leg    `tartan:"legs"`
	Airports map[string]string `tartan:"airports"` // a set: only the keys matter
}

type tables struct{ departures, planes *client.Table }

func createTables(ctx context.Context, db *client.DB) (t tables, err error) {
	latest := client.Rule{MaxVersions: 1} // so that loading the file again leaves no second copy
	t.departures, err = db.EnsureTable(ctx, "departures",
		client.Family{Name: "route", Rule: latest, Layout: client.LayoutColumn},
		client.Family{Name: "stats", Rule: latest, Layout: client.LayoutColumn})
	if err != nil {
		return t, err
	}
	t.planes, err = db.EnsureTable(ctx, "fleet",
		client.Family{Name: "legs", Rule: latest},
		client.Family{Name: "airports", Rule: latest})
	return t, err
}

func (t tables) load(ctx context.Context, flights iter.Seq2[Flight, error]) (err error) {
	departures, planes := t.departures.NewBulkWriter(ctx), t.planes.NewBulkWriter(ctx)
	defer func() { err = errors.Join(err, departures.Close(), planes.Close()) }()
	for f, err := range flights {
		if err == nil {
			err = add(departures, f.key(), f)
		}
		if err == nil && f.Plane != "" {
			err = add(planes, f.Plane, Plane{
				Legs:     map[string]Leg{f.legID(): {Origin: f.Origin, Dest: f.Dest}},
				Airports: map[string]string{f.Dest: ""},
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func add[Row Flight | Plane](w *client.BulkWriter, key string, row Row) error {
	mutations, err := client.Marshal(&row)
	if err != nil {
		return err
	}
	return w.Add(key, mutations...)
}
