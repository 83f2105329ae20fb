package main

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/tartandb/tartan/client"
)

// Chat keeps its state in three tables, and none in memory, so any number of instances can share them.
//
//	rooms   a row for each room: info, the set of its members, and the list of its messages
//	users   a row for each user: info, and the set of their rooms, which indexMemberships derives from rooms
//	claims  a row for each email address in use, which names its user
type Chat struct{ rooms, users, claims *client.Table }

// Room is the part of a room's row that is always small.
type Room struct {
	Name   string `tartan:"_key" json:"name"`
	Owner  string `tartan:"info:owner" json:"owner"`
	Topic  string `tartan:"info:topic" json:"topic"`
	Posted int    `tartan:"info:posted" json:"posted"` // ever, counting the messages that have expired
}

// Message is stored as JSON, in a column of its room.
type Message struct {
	From string `json:"from"`
	Text string `json:"text"`
}

// The refusals.
var (
	errTaken     = errors.New("that is taken")
	errForbidden = errors.New("that is not allowed")
)

// maxPosted closes a room, and so bounds its row.
const maxPosted = 1_000_000

func openChat(ctx context.Context, db *client.DB) (c Chat, err error) {
	latest := client.Rule{MaxVersions: 1}
	info := client.Family{Name: "info", Rule: latest}
	if c.claims, err = db.EnsureTable(ctx, "claims", info); err != nil {
		return c, err
	}
	if c.users, err = db.EnsureTable(ctx, "users", info, client.Family{Name: "rooms", Rule: latest}); err != nil {
		return c, err
	}
	c.rooms, err = db.EnsureTable(ctx, "rooms", info, client.Family{Name: "members", Rule: latest},
		client.Family{Name: "messages", Rule: client.Rule{TTL: 30 * 24 * time.Hour}})
	if err != nil {
		return c, err
	}
	c.rooms = c.rooms.WithTokens() // so that a failover neither loses a post nor counts it twice
	return c, c.rooms.SetHistory(ctx, 24*time.Hour)
}

func (c Chat) members(room string) client.SortedSet[string] {
	return client.NewSortedSet[string](c.rooms, room, "members")
}

func (c Chat) messages(room string) client.List[Message] {
	return client.NewList[Message](c.rooms, room, "messages")
}

func (c Chat) roomsOf(user string) client.SortedSet[string] {
	return client.NewSortedSet[string](c.users, user, "rooms")
}

// orRefuse turns a condition that did not hold into an error.
func orRefuse(refusal error) func(applied bool, err error) error {
	return func(applied bool, err error) error {
		if err == nil && !applied {
			return refusal
		}
		return err
	}
}

// setOnce sets a column unless it has another value. So it is safe to repeat.
func setOnce(ctx context.Context, table *client.Table, key, qualifier, value string) error {
	free := client.Or(client.IfMissing("info", qualifier), client.Equals("info", qualifier, value))
	return orRefuse(errTaken)(table.ApplyIf(ctx, key, free, client.Set("info", qualifier, value)))
}

// Register makes a user, whose email address nobody else may have. The claim comes first, so a crash in between leaves a claim that
// only this user can use, and never two users with one address.
func (c Chat) Register(ctx context.Context, user, email string) error {
	email = strings.ToLower(email)
	if err := setOnce(ctx, c.claims, email, "user", user); err != nil {
		return err
	}
	err := setOnce(ctx, c.users, user, "email", email)
	if errors.Is(err, errTaken) { // the name has another address for good, so nothing will use the claim
		return errors.Join(err, c.claims.Delete(ctx, email))
	}
	return err
}

// Join adds a user to a room. The first to join makes the room, and owns it.
func (c Chat) Join(ctx context.Context, room, user string) error {
	if _, err := c.users.Get(ctx, user, client.Columns("info:email")); err != nil {
		return err
	}
	join := c.members(room).Adding(user)
	_, err := c.rooms.Write(ctx, client.Write{
		Key: room, If: client.IfRowExists(), Mutations: []client.Mutation{join},
		Else: []client.Mutation{join, client.Set("info", "owner", user), client.Set("info", "posted", "0")},
	})
	return err
}

// Leave takes a user out of a room.
func (c Chat) Leave(ctx context.Context, room, user string) error {
	return c.members(room).Remove(ctx, user)
}

// Post checks the sender, adds the message and counts it, all in one step.
func (c Chat) Post(ctx context.Context, room string, message Message) (id string, err error) {
	add, err := c.messages(room).Adding(message)
	if err != nil {
		return "", err
	}
	mayPost := client.And(c.members(room).Has(message.From), client.LessThan("info", "posted", maxPosted))
	return add.Qualifier, orRefuse(errForbidden)(c.rooms.ApplyIf(ctx, room, mayPost, add, client.Increment("info", "posted", 1)))
}

// SetTopic is for the room's owner. It loses no count of a post that is made meanwhile.
func (c Chat) SetTopic(ctx context.Context, room, user, topic string) error {
	return c.rooms.Update(ctx, room, func(r *Room) error {
		if r.Owner != user {
			return errForbidden
		}
		r.Topic = topic
		return nil
	})
}

// Unread counts the messages after the last one that a user has seen, or with the zero time all.
func (c Chat) Unread(ctx context.Context, room string, seen time.Time) (int, error) {
	return c.messages(room).CountBetween(ctx, seen.Add(time.Nanosecond), time.Time{})
}

// BusyRooms returns the rooms with at least so many posts. The server reads none of their messages.
func (c Chat) BusyRooms(ctx context.Context, posts int) ([]Room, error) {
	return client.Collect(client.ScanAs[Room](ctx, c.rooms, client.Range{}, client.Where(client.AtLeast("info", "posted", posts))))
}

// Event is the messages of one write, or none if the stream has only moved on.
type Event struct {
	Messages []client.ListEntry[Message]
	Cursor   string
}

// Follow streams a room's messages from now on, or from after the event that had the cursor.
func (c Chat) Follow(ctx context.Context, room, cursor string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for change, err := range c.rooms.Watch(ctx, client.Range{Start: room, End: client.After(room)}, client.From(cursor)) {
			event := Event{Cursor: change.Cursor}
			for _, m := range change.Mutations {
				if m.Kind == client.MutationSet && m.Family == "messages" && err == nil {
					var entry client.ListEntry[Message]
					entry, err = c.messages(room).Entry(client.Cell{Qualifier: m.Qualifier, Value: m.Value})
					event.Messages = append(event.Messages, entry)
				}
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}
