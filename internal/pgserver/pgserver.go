//go:build unix

// Package pgserver runs Debian's PostgreSQL on a temporary directory, for the tests and benchmarks that compare Tartan with it.
package pgserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// ErrNotInstalled is what Start returns on a machine without PostgreSQL.
var ErrNotInstalled = errors.New("PostgreSQL is not installed under /usr/lib/postgresql")

// Server trusts the user "test", and has the database "postgres".
type Server struct {
	Dir     string // which holds its Unix socket
	process *exec.Cmd
}

// Start makes a database and starts a server with some further flags. It may not take connections yet.
func Start(ctx context.Context, flags ...string) (_ *Server, err error) {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if installed == nil {
		return nil, ErrNotInstalled
	}
	dir, err := os.MkdirTemp("", "postgres") // a test's own directory is too long for a socket, and closed to other users
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	owner, err := giveAway(dir)
	if err != nil {
		return nil, err
	}
	command := func(ctx context.Context, name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(installed[len(installed)-1]), name), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if out, err := command(ctx, "initdb", "--no-sync", "--auth=trust", "--username=test", "--locale=C.UTF-8").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	s := &Server{dir, command(context.WithoutCancel(ctx), "postgres", append([]string{"-k", dir}, flags...)...)}
	return s, s.process.Start()
}

// Stop ends the server, and removes its files.
func (s *Server) Stop() error {
	return errors.Join(s.process.Process.Signal(syscall.SIGINT), s.process.Wait(), os.RemoveAll(s.Dir))
}

// giveAway hands a directory to the user nobody if this process runs as root, which PostgreSQL refuses to.
func giveAway(dir string) (*syscall.Credential, error) {
	if os.Getuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}
