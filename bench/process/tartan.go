package process

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// Node is one `tartan serve`.
type Node struct {
	Process
	HTTP, GRPC string
}

// Serve starts the node, or starts it again, and waits until it is ready for requests.
func (n *Node) Serve(ctx context.Context) error {
	if err := n.Start(); err != nil {
		return err
	}
	return n.Await(ctx, Healthy("http://"+n.HTTP+"/readyz"))
}

// Nodes is a single node or a cluster.
type Nodes []*Node

// StartNodes runs nodes with their data under dir. Several form a cluster. On an error, none is left running.
func StartNodes(ctx context.Context, program, dir string, count int, args ...string) (Nodes, error) {
	addrs, err := FreeAddrs(3 * count)
	if err != nil {
		return nil, err
	}
	gossip := addrs[2*count:]
	var nodes Nodes
	for i := range count {
		data := filepath.Join(dir, fmt.Sprint("node", i))
		node := &Node{Process: Process{Program: program, Log: data + ".log"}, HTTP: addrs[2*i], GRPC: addrs[2*i+1]}
		node.Args = append([]string{"serve", "--data", data, "--http", node.HTTP, "--grpc", node.GRPC}, args...)
		if count > 1 {
			node.Args = append(node.Args, "--gossip", gossip[i])
		}
		if i > 0 {
			node.Args = append(node.Args, "--join", gossip[0])
		}
		nodes = append(nodes, node)
		if err := node.Serve(ctx); err != nil {
			nodes.Kill()
			return nil, err
		}
	}
	return nodes, nil
}

// GRPC lists every node's gRPC address, as client.Dial takes them.
func (nodes Nodes) GRPC() string {
	addrs := make([]string, len(nodes))
	for i, node := range nodes {
		addrs[i] = node.GRPC
	}
	return strings.Join(addrs, ",")
}

// Kill ends every node as a crash would.
func (nodes Nodes) Kill() {
	for _, node := range nodes {
		node.Kill()
	}
}
