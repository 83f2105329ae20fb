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
	for change, err := range c.rooms.Watch(ctx, client.Range{}, client.From(cursor), client.WithCopy()) {
		for _, m := range change.Mutations {
			if m.Family == "members" && err == nil {
				err = c.reindex(ctx, change.Key, m.Qualifier)
			}
		}
		if change.Kind == client.ChangeProgress && err == nil {
			err = c.users.Apply(ctx, cursorRow, client.Set("info", "cursor", change.Cursor))
		}
		if err != nil {
			return err
		}
	}
	return nil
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
