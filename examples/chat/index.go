package main

import (
	"context"
	"errors"

	"github.com/tartandb/tartan/client"
)

// cursorRow is where the index keeps its place. No user can have this name, since it has a slash.
const cursorRow = "/index"

// indexMemberships keeps each user's set of rooms, which is a second way to the members of each room. It runs until ctx ends.
//
// It saves the cursor after it has acted on a change, so a restart may repeat changes, and never misses one.
func (c Chat) indexMemberships(ctx context.Context) error {
	saved, err := c.users.Get(ctx, cursorRow)
	if err != nil && !errors.Is(err, client.ErrNoRow) {
		return err
	}
	cursor, _ := saved.Value("info", "cursor")
	if err = c.indexFrom(ctx, cursor); errors.Is(err, client.ErrFailedPrecondition) { // the history no longer reaches the cursor
		err = c.indexFrom(ctx, "")
	}
	return err
}

// indexFrom starts from a copy of the rooms if it has no cursor.
func (c Chat) indexFrom(ctx context.Context, cursor string) error {
	for change, err := range c.rooms.Watch(ctx, client.Range{}, client.From(cursor), client.WithCopy()) {
		if err == nil {
			err = c.index(ctx, change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c Chat) index(ctx context.Context, change client.Change) (err error) {
	switch change.Kind {
	case client.ChangeProgress:
		return c.users.Apply(ctx, cursorRow, client.Set("info", "cursor", change.Cursor))
	case client.ChangeDeleteRange: // a copy that is resumed sends these too
		return c.recheck(ctx, change.Keys)
	case client.ChangeCopied: // a copy says nothing of the members who had left by then
		return c.recheck(ctx, client.Range{})
	}
	for i := 0; i < len(change.Mutations) && err == nil; i++ {
		switch m := change.Mutations[i]; {
		case m.Kind == client.MutationDeleteRow:
			err = c.recheck(ctx, change.Rows())
		case m.Family == "members":
			err = c.reindex(ctx, change.Key, m.Qualifier)
		}
	}
	return err
}

// recheck goes through every user's entries for a range of rooms. It is for the rare changes that name no member.
func (c Chat) recheck(ctx context.Context, rooms client.Range) error {
	return c.users.Each(ctx, client.Range{}, func(user client.Row) (err error) {
		for i := 0; i < len(user.Cells) && err == nil; i++ {
			err = c.reindex(ctx, user.Cells[i].Qualifier, user.Key)
		}
		return err
	}, client.ColumnRange("rooms", rooms))
}

// reindex copies the present state, whatever the change was, and looks again afterwards. So a repeat does no harm, and nor does
// another instance that is further behind.
func (c Chat) reindex(ctx context.Context, room, user string) error {
	var written *bool
	for {
		member, err := c.members(room).Contains(ctx, user)
		if err != nil || (written != nil && *written == member) {
			return err
		}
		change := c.roomsOf(user).Removing(room)
		if written = &member; member {
			change = c.roomsOf(user).Adding(room)
		}
		if err := c.users.Apply(ctx, user, change); err != nil {
			return err
		}
	}
}
