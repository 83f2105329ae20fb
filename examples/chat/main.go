// Command chat is a small chat service, which docs/modelling.md explains. It trusts the user name in each request, so it listens
// only on this machine.
//
//	go run ./examples/chat -data chat-data
//	go run ./examples/chat -server 127.0.0.1:8086
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan"
	"github.com/tartandb/tartan/client"
)

func main() {
	server := flag.String("server", "", "use the server at this address, instead of an embedded database")
	dir := flag.String("data", "chat-data", "the directory of the embedded database")
	listen := flag.String("listen", "127.0.0.1:8090", "the address to serve HTTP on")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	listener, err := net.Listen("tcp", *listen)
	if err == nil {
		log.Printf("Chatting at http://%s", listener.Addr())
		err = run(ctx, *server, *dir, listener)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func connect(ctx context.Context, server, dir string) (*client.DB, error) {
	if server != "" {
		return client.Dial(ctx, server)
	}
	return tartan.Open(dir)
}

// run serves until ctx ends.
func run(ctx context.Context, server, dir string, listener net.Listener) (err error) {
	db, err := connect(ctx, server, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	chat, err := openChat(ctx, db)
	if err != nil {
		return err
	}

	tasks, running := errgroup.WithContext(ctx)
	web := &http.Server{
		Handler: chat.routes(), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return running },
	}
	tasks.Go(func() error { return chat.indexMemberships(running) })
	tasks.Go(func() error { return web.Serve(listener) })
	<-running.Done()
	_ = web.Shutdown(context.WithoutCancel(ctx)) // which fails only when its context ends
	if err := tasks.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}
