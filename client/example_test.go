package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/tartandb/tartan"
	"github.com/tartandb/tartan/client"
)

// openUsers returns a temporary embedded database with a table "users". With a server, use client.Dial instead.
func openUsers(ctx context.Context) (db *client.DB, users *client.Table, cleanUp func()) {
	dir, err := os.MkdirTemp("", "tartan")
	if err == nil {
		db, err = tartan.Open(dir)
	}
	if err == nil {
		users, err = db.EnsureTable(ctx, "users", client.Family{Name: "info"}, client.Family{Name: "orders"})
	}
	if err != nil {
		log.Fatal(err)
	}
	return db, users, func() {
		if err := errors.Join(db.Close(), os.RemoveAll(dir)); err != nil {
			log.Fatal(err)
		}
	}
}

func Example() {
	ctx := context.Background()
	_, users, cleanUp := openUsers(ctx)
	defer cleanUp()

	err := users.Apply(ctx, "alice", client.Set("info", "name", "Alice"), client.Set("orders", "2027-01-02", "book"))
	if err != nil {
		log.Fatal(err)
	}
	for row, err := range users.Scan(ctx, client.Prefix("a")) {
		if err != nil {
			log.Fatal(err)
		}
		for _, cell := range row.Cells {
			fmt.Println(row.Key, cell.Family, cell.Qualifier, cell.Value)
		}
	}
	_, err = users.Get(ctx, "bob")
	fmt.Println(errors.Is(err, client.ErrNoRow))
	// Output:
	// alice info name Alice
	// alice orders 2027-01-02 book
	// true
}

func ExampleDial() {
	ctx := context.Background()
	db, err := client.Dial(ctx, "db1:8086,db2:8086", client.WithTLS(nil), client.WithToken(os.Getenv("TARTAN_TOKEN")))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	fmt.Println(db.Table("users").Get(ctx, "alice"))
}

func ExampleTable_ApplyIf() {
	ctx := context.Background()
	_, users, cleanUp := openUsers(ctx)
	defer cleanUp()

	for _, email := range []string{"first@example.com", "second@example.com"} {
		claimed, err := users.ApplyIf(ctx, "alice", client.IfMissing("info", "email"), client.Set("info", "email", email))
		fmt.Println(email, claimed, err)
	}
	// Output:
	// first@example.com true <nil>
	// second@example.com false <nil>
}

func ExampleTable_Save() {
	ctx := context.Background()
	_, users, cleanUp := openUsers(ctx)
	defer cleanUp()

	type User struct {
		ID     string         `tartan:"_key"`
		Name   string         `tartan:"info:name"`
		Orders map[string]int `tartan:"orders"`
	}
	if err := users.Save(ctx, "alice", User{Name: "Alice", Orders: map[string]int{"book": 2, "lamp": 1}}); err != nil {
		log.Fatal(err)
	}
	var alice User
	if err := users.Load(ctx, "alice", &alice); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", alice)
	// Output: {ID:alice Name:Alice Orders:map[book:2 lamp:1]}
}

func ExampleBulkWriter() {
	ctx := context.Background()
	_, users, cleanUp := openUsers(ctx)
	defer cleanUp()

	w := users.NewBulkWriter(ctx)
	for i, family := range []string{"info", "typo", "info"} {
		if err := w.Add(fmt.Sprint("user", i), client.Set(family, "name", "someone")); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(w.Close())
	fmt.Println(w.Written(), "written")
	// Output:
	// row "user1": table "users" has no family "typo"
	// 2 written
}

func ExampleList() {
	ctx := context.Background()
	_, users, cleanUp := openUsers(ctx)
	defer cleanUp()

	orders := client.NewList[string](users, "alice", "orders")
	for day, item := range []string{"book", "lamp", "kettle"} {
		if _, err := orders.AddAt(ctx, time.Date(2027, 1, 1+day, 0, 0, 0, 0, time.UTC), item); err != nil {
			log.Fatal(err)
		}
	}
	newest, err := orders.Newest(ctx, 2)
	if err != nil {
		log.Fatal(err)
	}
	for _, order := range newest {
		fmt.Println(order.Time.Format(time.DateOnly), order.Value)
	}
	// Output:
	// 2027-01-03 kettle
	// 2027-01-02 lamp
}

func ExampleDB_Query() {
	ctx := context.Background()
	db, users, cleanUp := openUsers(ctx)
	defer cleanUp()

	for name, age := range map[string]string{"alice": "31", "bob": "8", "carol": "45"} {
		if err := users.Apply(ctx, name, client.Set("info", "age", age)); err != nil {
			log.Fatal(err)
		}
	}
	for record, err := range db.Query(ctx, "SELECT _key, age FROM users WHERE age >= ? ORDER BY age DESC", 18) {
		var name string
		var age int
		if err == nil {
			err = record.Scan(&name, &age)
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(name, age)
	}
	// Output:
	// carol 45
	// alice 31
}

func ExampleKey() {
	nine, ten := client.Key{}.Text("alice").Int(9), client.Key{}.Text("alice").Int(10)
	fmt.Println(nine, ten, nine.String() < ten.String())

	parts := client.ParseKey(ten.String())
	fmt.Println(parts.Text(), parts.Int(), parts.Err())
	// Output:
	// alice#a9# alice#b10# true
	// alice 10 <nil>
}
