package main

import (
	"context"
	"fmt"

	"github.com/tartandb/tartan/client"
)

const hourFormat = "2006-01-02 15h"

// showDepartures reads the first rows under a prefix, which the key makes the latest.
func (t tables) showDepartures(ctx context.Context, origin string) error {
	fmt.Printf("Last departures from %s:\n", origin)
	for f, err := range client.ScanAs[Flight](ctx, t.departures, client.Key{}.Text(origin).Prefix(), client.Limit(3)) {
		if err != nil {
			return err
		}
		fmt.Printf("  %s %s%d to %s\n", f.Hour.Format(hourFormat), f.Carrier, f.Number, f.Dest)
	}
	return nil
}

// showPlane reads one row, but never all of it at once.
func (t tables) showPlane(ctx context.Context, plane string) error {
	legs := client.NewMap[string, Leg](t.planes, plane, "legs")
	flights, pages := 0, 0
	for request := (client.PageRequest{Limit: 100}); pages == 0 || request.Cursor != ""; pages++ {
		page, err := legs.Page(ctx, request)
		if err != nil {
			return err
		}
		flights, request.Cursor = flights+len(page.Items), page.Next
	}
	airports, err := client.Collect(client.NewSortedSet[string](t.planes, plane, "airports").All(ctx))
	if err != nil {
		return err
	}
	fmt.Printf("%s flew %d times (%d pages) to %v, most recently:\n", plane, flights, pages, airports)

	newest, err := legs.Newest(ctx, 3)
	for _, leg := range newest {
		id := client.ParseKey(leg.Key)
		hour, carrier, number := id.Time(), id.Text(), id.Int()
		if id.Err() != nil {
			return id.Err()
		}
		fmt.Printf("  %s %s%d from %s to %s\n", hour.Format(hourFormat), carrier, number, leg.Value.Origin, leg.Value.Dest)
	}
	return err
}

// showBusiest asks a question that neither key was designed for.
func showBusiest(ctx context.Context, db *client.DB) error {
	const sql = `SELECT dest, count(*) AS n, sum(distance) FROM departures GROUP BY dest ORDER BY n DESC, dest LIMIT 3`
	fmt.Println("Busiest destinations:")
	for record, err := range db.Query(ctx, sql) {
		var dest string
		var flights, miles int
		if err == nil {
			err = record.Scan(&dest, &flights, &miles)
		}
		if err != nil {
			return err
		}
		fmt.Printf("  %s: %d flights, %d miles\n", dest, flights, miles)
	}
	return nil
}
