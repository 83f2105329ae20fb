// Package objects keeps named files in a folder on this machine, or under a prefix in S3.
package objects

import (
	"context"
	"io"
	"strings"

	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/model"
)

// Store holds files that are written once. A name is "file" or "folder/file". It is safe for concurrent use.
type Store interface {
	// List returns the names directly in a folder, which is "" or ends in a slash, as the folders among them do. A folder that
	// does not exist is empty.
	List(ctx context.Context, folder string) ([]string, error)
	// Open is fs.ErrNotExist for a file that is not there.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// Write makes a file of what fill writes, and returns once it is durable. If fill fails, no file is left. The name must be new.
	Write(ctx context.Context, name string, fill func(io.Writer) error) error
	// Remove deletes files of one folder for good, and passes over those that are not there. A folder goes with its last file.
	Remove(ctx context.Context, folder string, names ...string) error
	// Abandon frees what a Write to a folder had stored when its process died, if List does not show that.
	Abandon(ctx context.Context, folder string) error
	// Path returns a name as a user would write it.
	Path(name string) string
}

// IsS3 reports whether a location is written s3://bucket/prefix.
func IsS3(location string) bool { return strings.HasPrefix(location, s3Scheme) }

// Open returns the store at a location, which need not exist yet.
func Open(location string) (Store, error) {
	if IsS3(location) {
		return openS3(location)
	}
	if err := localpath.Check(location); err != nil {
		return nil, model.ErrInvalid.Errorf("%w\nA backup lies in a folder on this machine, or at s3://BUCKET/PATH", err)
	}
	return folder(location), nil
}
