package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/model"
)

// etcdCluster is three etcd processes, holding rows of one field.
type etcdCluster struct {
	members []*process.Process
	urls    []string
	client  *clientv3.Client
}

func startEtcd(ctx context.Context, run *harness.Run) (replicated, error) {
	program, err := run.Programs.Etcd(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := run.Scratch()
	if err != nil {
		return nil, err
	}
	addrs, err := process.FreeAddrs(2 * replicas)
	if err != nil {
		return nil, err
	}
	var initial []string
	for i, addr := range addrs[replicas:] {
		initial = append(initial, fmt.Sprintf("m%d=http://%s", i, addr))
	}
	c := &etcdCluster{}
	for i := range replicas {
		name, peerURL, _ := strings.Cut(initial[i], "=")
		url, data := "http://"+addrs[i], filepath.Join(dir, name)
		c.urls = append(c.urls, url)
		c.members = append(c.members, &process.Process{Program: program, Log: data + ".log", Args: []string{
			"--name", name, "--data-dir", data, "--listen-client-urls", url, "--advertise-client-urls", url,
			"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL,
			"--initial-cluster", strings.Join(initial, ","), "--log-level", "error",
			"--election-timeout", fmt.Sprint(electionTimeout.Milliseconds()),
			"--backend-bbolt-freelist-type", "map", "--quota-backend-bytes", fmt.Sprint(8 << 30),
		}})
		err = errors.Join(err, c.members[i].Start())
	}
	if err == nil {
		c.client, err = clientv3.New(clientv3.Config{Endpoints: c.urls, Logger: zap.NewNop()})
	}
	if err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *etcdCluster) table() driver.Table { return c }

// leader also points the client at the leader alone, which saves etcd a hop, as its own benchmark tool does.
func (c *etcdCluster) leader(ctx context.Context) (int, error) {
	leader := -1
	for i, member := range c.members {
		if err := member.Await(ctx, process.Healthy(c.urls[i]+"/health")); err != nil {
			return 0, err
		}
		status, err := c.client.Status(ctx, c.urls[i])
		if err != nil {
			return 0, err
		}
		if status.Leader == status.Header.MemberId {
			leader = i
		}
	}
	if leader < 0 {
		return 0, errors.New("etcd has no leader")
	}
	c.client.SetEndpoints(c.urls[leader])
	return leader, nil
}

func (c *etcdCluster) fail(member int, how func(*process.Process)) {
	c.client.SetEndpoints(c.urls...)
	how(c.members[member])
}

func (c *etcdCluster) restart(_ context.Context, member int) error {
	c.members[member].Kill()
	return c.members[member].Start()
}

func (c *etcdCluster) stop() {
	if c.client != nil {
		_ = c.client.Close() // its servers are about to be killed
	}
	for _, member := range c.members {
		member.Kill()
	}
}

func (c *etcdCluster) Write(ctx context.Context, writes []model.Write) error {
	const maxOperations = 128 // etcd's default limit on a transaction
	if len(writes) == 1 {
		_, err := c.client.Put(ctx, writes[0].Key, writes[0].Mutations[0].Value)
		return err
	}
	for chunk := range slices.Chunk(writes, maxOperations) {
		var puts []clientv3.Op
		for _, write := range chunk {
			puts = append(puts, clientv3.OpPut(write.Key, write.Mutations[0].Value))
		}
		if _, err := c.client.Txn(ctx).Then(puts...).Commit(); err != nil {
			return err
		}
	}
	return nil
}

// Read takes one key. It is linearizable, which is etcd's default.
func (c *etcdCluster) Read(ctx context.Context, read *model.Read, tally *driver.Tally) error {
	response, err := c.client.Get(ctx, read.Keys[0])
	if err != nil {
		return err
	}
	for _, pair := range response.Kvs {
		tally.StartRow(string(pair.Key))
		tally.AddCell("field0", string(pair.Value))
	}
	return nil
}
