package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/internal/memory"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/objects"
)

// Backup is one backup of a series.
type Backup struct {
	Manifest
	// Name is that of its folder in the location, or "." for one that lies in the location itself.
	Name string
	// Incomplete marks one that is still running or was cut short. It has no Manifest, and nor has one that is Damaged.
	Incomplete bool
	Damaged    error

	number int      // its place in the series
	sha256 string   // of backup.json
	files  []string // that are in its folder, and belong to it
}

const topName = "."

// folderName is a backup's number, when it started, and a random part that keeps simultaneous backups apart.
var folderName = regexp.MustCompile(`^([0-9]{6,9})-[0-9]{8}T[0-9]{6}Z-[A-Z0-9]+/$`)

func (b *Backup) folder() string {
	if b.Name == topName {
		return ""
	}
	return b.Name + "/"
}

func (b *Backup) link() Link { return Link{Backup: b.Name, SHA256: b.sha256} }

func isBackupFile(name string) bool {
	return name == manifestName || name == incompleteName || validFileName.MatchString(name)
}

// series is the backups at one location, as they were when it was opened, and the means to read and write their files.
type series struct {
	objects objects.Store
	job     sched.Job
	memory  *sched.Memory
	backups []*Backup // oldest first
	byName  map[string]*Backup
	foreign bool // the location holds something else too
}

// parallelManifests is how many backups are looked at at once.
const parallelManifests = 16

func openSeries(ctx context.Context, location string) (*series, error) {
	store, err := objects.Open(location)
	if err != nil {
		return nil, err
	}
	names, err := store.List(ctx, "")
	if err != nil {
		return nil, err
	}
	s := &series{objects: store, job: sched.NewJob(sched.Normal), memory: sched.NewMemory(sched.Fixed(memory.ForEmbedded()))}
	if slices.ContainsFunc(names, isBackupFile) {
		s.backups = append(s.backups, &Backup{Name: topName, number: 1})
	}
	for _, name := range names {
		if parts := folderName.FindStringSubmatch(name); parts != nil {
			number, _ := strconv.Atoi(parts[1])
			s.backups = append(s.backups, &Backup{Name: strings.TrimSuffix(name, "/"), number: number})
		} else if !isBackupFile(name) {
			s.foreign = true
		}
	}
	slices.SortFunc(s.backups, func(a, b *Backup) int { return cmp.Or(a.number-b.number, strings.Compare(a.Name, b.Name)) })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelManifests)
	for _, b := range s.backups {
		group.Go(func() error { return s.load(ctx, b) })
	}
	err = group.Wait()
	s.backups = slices.DeleteFunc(s.backups, func(b *Backup) bool { return len(b.files) == 0 }) // some servers list emptied folders
	s.byName = map[string]*Backup{}
	for _, b := range s.backups {
		s.byName[b.Name] = b
	}
	return s, err
}

// load fails only if the location cannot be read. What is wrong with the backup itself, it leaves in b.
func (s *series) load(ctx context.Context, b *Backup) (err error) {
	if b.files, err = s.filesOf(ctx, b); err != nil {
		return err
	}
	if b.Incomplete = len(b.files) == 0 || slices.Contains(b.files, incompleteName); b.Incomplete {
		return nil
	}
	path := s.objects.Path(b.folder() + manifestName)
	if !slices.Contains(b.files, manifestName) {
		b.Damaged = model.ErrCorrupt.Errorf("%s is missing", path)
		return nil
	}
	in, err := s.objects.Open(ctx, b.folder()+manifestName)
	if err != nil {
		return err
	}
	defer in.Close()
	data, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	if b.Manifest, err = parseManifest(data); err != nil {
		b.Manifest, b.Damaged = Manifest{}, fmt.Errorf("%s: %w", path, err)
	}
	b.sha256 = checksum(data)
	return nil
}

// filesOf lists the files that a backup has now.
func (s *series) filesOf(ctx context.Context, b *Backup) ([]string, error) {
	names, err := s.objects.List(ctx, b.folder())
	return slices.DeleteFunc(names, func(name string) bool { return !isBackupFile(name) }), err
}

// openFinished is openSeries for a location that must have a backup which is not incomplete.
func openFinished(ctx context.Context, location string) (*series, error) {
	s, err := openSeries(ctx, location)
	switch {
	case err != nil:
		return nil, err
	case len(s.backups) == 0:
		return nil, model.ErrNotFound.Errorf("%s holds no backup", location)
	case !s.hasFinished():
		return nil, model.ErrFailedPrecondition.Errorf("the backup in %s is incomplete: it was interrupted or is still running", location)
	}
	return s, nil
}

func (s *series) hasFinished() bool {
	return slices.ContainsFunc(s.backups, func(b *Backup) bool { return !b.Incomplete })
}

// follow returns the backup that another builds on.
func (s *series) follow(from *Backup, link Link, table string) (*Backup, error) {
	b := s.byName[link.Backup]
	switch {
	case b != nil && b.Damaged != nil:
		return nil, b.Damaged
	case b == nil || b.link() != link || b.table(table) == nil:
		return nil, model.ErrCorrupt.Errorf("table %q in %s builds on the backup in %s, which is missing or has been replaced",
			table, s.objects.Path(from.folder()), s.objects.Path(link.Backup))
	}
	return b, nil
}

// currentTables returns the names that some backups, oldest first, take to exist: those in the last one of every table, and in
// any after it.
func currentTables(backups []*Backup) (names []string) {
	for _, b := range backups {
		if !b.Incomplete && b.Damaged == nil && !b.Named {
			names = nil
		}
		for _, table := range b.Tables {
			names = append(names, table.Schema.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// List returns the backups at a location, oldest first. It reads only their manifests.
func List(ctx context.Context, location string) ([]*Backup, error) {
	s, err := openSeries(ctx, location)
	if err != nil {
		return nil, err
	}
	if len(s.backups) == 0 {
		return nil, model.ErrNotFound.Errorf("%s holds no backup", location)
	}
	return s.backups, nil
}

// Exists reports whether a location is in S3, or else is a folder that holds a backup, whole or not.
func Exists(location string) bool {
	if objects.IsS3(location) {
		return true
	}
	_, err := List(context.Background(), location)
	return err == nil
}

// damage joins the errors of the backups whose manifests cannot be read.
func (s *series) damage() (err error) {
	for _, b := range s.backups {
		err = errors.Join(err, b.Damaged)
	}
	return err
}
