package objects

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

const (
	// PartBytes is the size of the first thousand parts of an upload, and the memory that it takes. Each further thousand are
	// larger by as much, so the 10,000 that S3 allows hold 430 GiB.
	PartBytes = 8 << 20
	// resumptions is how often in a row a download may break before it has brought anything.
	resumptions = 5
	// abortTimeout bounds the clearing up after an upload that has failed or been interrupted.
	abortTimeout    = 5 * time.Second
	parallelDeletes = 8
)

// bucket is a Store in S3. The library repeats each request that fails in passing, up to ten times.
type bucket struct {
	client       *minio.Core
	name, prefix string
}

func (b *bucket) Path(name string) string {
	return strings.TrimSuffix(s3Scheme+b.name+"/"+b.prefix+name, "/")
}

// explain names the object in an error from the library.
func (b *bucket) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return fmt.Errorf("%s: %w", b.Path(name), err)
}

func (b *bucket) List(ctx context.Context, folder string) (names []string, err error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + folder}) {
		if object.Err != nil {
			return nil, b.explain(folder, object.Err)
		}
		if name := strings.TrimPrefix(object.Key, b.prefix+folder); name != "" { // consoles make an object of a folder
			names = append(names, name)
		}
	}
	return names, ctx.Err() // which would have cut the list short
}

func (b *bucket) Remove(ctx context.Context, folder string, names ...string) error {
	group, deleting := errgroup.WithContext(ctx)
	group.SetLimit(parallelDeletes)
	for _, name := range names {
		group.Go(func() error {
			return b.explain(folder+name, b.client.RemoveObject(deleting, b.name, b.prefix+folder+name, minio.RemoveObjectOptions{}))
		})
	}
	return group.Wait()
}

func (b *bucket) Abandon(ctx context.Context, folder string) (err error) {
	for upload := range b.client.ListIncompleteUploads(ctx, b.name, b.prefix+folder, false) {
		switch {
		case minio.ToErrorResponse(upload.Err).Code == minio.NoSuchUpload: // how some servers say that there is none
		case upload.Err != nil:
			err = errors.Join(err, upload.Err)
		case upload.UploadID != "":
			err = errors.Join(err, b.client.AbortMultipartUpload(ctx, b.name, upload.Key, upload.UploadID))
		}
	}
	return b.explain(folder, err)
}

func (b *bucket) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	d := &download{ctx: ctx, bucket: b, name: name}
	if err := d.request(); err != nil {
		return nil, err
	}
	return d, nil
}

// download goes on from where its connection broke.
type download struct {
	ctx          context.Context
	bucket       *bucket
	name         string
	body         io.ReadCloser
	offset, size int64
}

func (d *download) request() error {
	var options minio.GetObjectOptions
	if d.offset > 0 {
		if err := options.SetRange(d.offset, 0); err != nil {
			return err
		}
	}
	body, rest, _, err := d.bucket.client.GetObject(d.ctx, d.bucket.name, d.bucket.prefix+d.name, options)
	if err == nil {
		d.body, d.size = body, d.offset+rest.Size
	}
	return d.bucket.explain(d.name, err)
}

func (d *download) Read(buffer []byte) (int, error) {
	for breaks := 0; ; breaks++ {
		n, err := d.body.Read(buffer)
		switch d.offset += int64(n); {
		case n > 0 || err == nil:
			return n, nil
		case errors.Is(err, io.EOF) || d.offset == d.size:
			return 0, io.EOF
		case breaks == resumptions:
			return 0, d.bucket.explain(d.name, err)
		}
		_ = d.body.Close() // it has failed already
		if err := d.request(); err != nil {
			return 0, err
		}
	}
}

func (d *download) Close() error { return d.body.Close() }

func (b *bucket) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	u := &upload{ctx: ctx, bucket: b, name: name, key: b.prefix + name}
	err := fill(u)
	if err == nil {
		err = b.explain(name, u.finish())
	}
	if err != nil && u.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		_ = b.client.AbortMultipartUpload(ctx, b.name, u.key, u.id) // Abandon gets what this does not
	}
	return err
}

// upload sends a small file in one request, and a large one in parts. Each has a checksum that the server tests.
type upload struct {
	ctx       context.Context
	bucket    *bucket
	name, key string
	pending   []byte
	id        string // of the multipart upload, once there is one
	parts     []minio.CompletePart
}

func (u *upload) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		room := PartBytes*(1+len(u.parts)/1000) - len(u.pending)
		if room > 0 {
			taken := min(room, len(rest))
			u.pending, rest = append(u.pending, rest[:taken]...), rest[taken:]
		} else if err := u.sendPart(); err != nil {
			return len(data) - len(rest), u.bucket.explain(u.name, err)
		}
	}
	return len(data), nil
}

func (u *upload) checksum() string {
	sum := md5.Sum(u.pending)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (u *upload) sendPart() (err error) {
	client, bucket := u.bucket.client, u.bucket.name
	if u.id == "" {
		if u.id, err = client.NewMultipartUpload(u.ctx, bucket, u.key, minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	number := len(u.parts) + 1
	part, err := client.PutObjectPart(u.ctx, bucket, u.key, u.id, number, bytes.NewReader(u.pending), int64(len(u.pending)),
		minio.PutObjectPartOptions{Md5Base64: u.checksum(), DisableContentSha256: true})
	if err == nil {
		u.parts, u.pending = append(u.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag}), u.pending[:0]
	}
	return err
}

func (u *upload) finish() (err error) {
	client, bucket := u.bucket.client, u.bucket.name
	if u.id == "" {
		_, err = client.PutObject(u.ctx, bucket, u.key, bytes.NewReader(u.pending), int64(len(u.pending)), u.checksum(), "",
			minio.PutObjectOptions{DisableContentSha256: true})
	} else if err = u.sendPart(); err == nil {
		_, err = client.CompleteMultipartUpload(u.ctx, bucket, u.key, u.id, u.parts, minio.PutObjectOptions{})
	}
	return err
}
