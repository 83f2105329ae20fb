// Package process runs servers as separate processes on loopback, and reads their use of memory and processor time.
// It needs Linux.
package process

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Process is a server that can be stopped and started again with the same arguments.
type Process struct {
	Program string
	Args    []string
	Log     string // the file that takes its output

	running *os.Process
	ended   chan struct{}
}

// Start runs the program. It ends with this process, however that ends.
func (p *Process) Start() error {
	log, err := os.OpenFile(p.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(p.Program, p.Args...)
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	p.running, p.ended = command.Process, ended
	go func() {
		_ = command.Wait() // a server ends by a signal; one that ends early is caught by Await or by its clients
		close(ended)
	}()
	return nil
}

// PID is the id of the running process.
func (p *Process) PID() int { return p.running.Pid }

// Kill ends the process as a crash would. It does nothing if the process is not running.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Freeze halts the process with its connections open, as when its machine loses power. Only Kill may follow.
func (p *Process) Freeze() { _ = p.running.Signal(syscall.SIGSTOP) } // fails only when it has ended already

// Stop asks the process to shut down, and waits until it has.
func (p *Process) Stop() { p.end(syscall.SIGTERM) }

func (p *Process) end(signal os.Signal) {
	if p.running != nil {
		_ = p.running.Signal(signal) // fails only when it has ended already
		<-p.ended
	}
}

// Await calls ready until it succeeds. It fails, quoting the log, if the process ends first.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-p.ended:
		case <-ctx.Done():
		}
		log, _ := os.ReadFile(p.Log) // only to explain err
		return fmt.Errorf("%s is not ready: %w; its log ends:\n%s", p.Program, err, log[max(0, len(log)-2000):])
	}
}

// Listening is ready once addr accepts a connection.
func Listening(addr string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// Healthy is ready once url answers 200.
func Healthy(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := Fetch(ctx, url)
		return err
	}
}

// Fetch returns the body of a GET that answers 200.
func Fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return body, err
}

// FreeAddrs returns distinct loopback addresses on which nothing listens.
func FreeAddrs(count int) ([]string, error) {
	addrs := make([]string, count)
	for i := range addrs {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addrs[i] = listener.Addr().String()
	}
	return addrs, nil
}
