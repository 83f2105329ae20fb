// At each start a node must find out which cluster it belongs to, and must never make a second one out of the first. What
// it does depends on its directory:
//
//   - A member starts into its own cluster, whatever its seeds now belong to. It stops only if another process is already
//     running as this node, or if the cluster has moved to a version that it does not support.
//   - A node that has been alone keeps its own cluster, and refuses to start where it would be taken for part of another.
//   - An empty one joins the cluster of its seeds. It founds one only if it has no seeds, or is chosen to (see chosen).
//
// The danger is a first node whose disk is wiped: it is empty and has no seeds, just as when it founded the cluster. But
// its former peers keep calling its address, and each call names their cluster and the caller's address. So a node that
// knows no peer first listens for such a claim. An empty one joins the caller, and one with data refuses to start.

package membership

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const (
	// joinPatience lets the nodes of a new cluster be started in any order.
	joinPatience = 20 * time.Second
	// listenTimeouts is how many election timeouts a node listens for claims. Peers call twice in each.
	listenTimeouts = 2
	// lingerTimeouts is how many election timeouts peers get to notice that this node's last process has ended.
	lingerTimeouts = 5
	// rebuffLimit broken connections in a row mean another secret. A seed that is shutting down breaks only one or two.
	rebuffLimit = 3
)

// caller is peer.Caller.
type caller interface {
	Hello(ctx context.Context, addr string) (peer.Greeting, error)
	Join(ctx context.Context, addr, cluster string, member gossip.Member) (peer.Admission, error)
}

// claim is a call that took this node's address for that of a member of some cluster.
type claim struct{ cluster, caller string }

// joiner decides which cluster a starting node is in, and stores that in its identity.
type joiner struct {
	identity *IdentityStore
	caller   caller
	logger   *slog.Logger
	timeout  time.Duration // the election timeout

	self    gossip.Member // its Boot is raised if peers know of a later one
	process uint64
	seeds   []string // as given, so perhaps with this node's own address
	ownAddr func(string) bool
	expect  int
	// anyPort says that the system chose the port, so that nobody can be calling it.
	anyPort bool
	// checkProgress is rollbackDetector.check.
	checkProgress func(uint64) error

	claim   atomic.Pointer[claim]
	founder atomic.Uint64 // see chosen

	began   time.Time
	rebuffs map[string]int
	met     []gossip.Member // of its own cluster
}

// answer is what came of a Hello.
type answer struct {
	peer.Greeting
	addr string
	err  error
}

func (j *joiner) run(ctx context.Context) error {
	j.began, j.rebuffs = task.Now(ctx), map[string]int{}
	attempt := j.enter
	if id := j.identity.Get(); id.Cluster != "" && id.Alone() {
		attempt = j.resumeAlone
	} else if id.Cluster != "" {
		attempt = j.resumeMember
	}
	for reported := j.began; ; {
		err := attempt(ctx)
		var wait waiting
		if !errors.As(err, &wait) {
			return err
		}
		if task.Now(ctx).Sub(reported) > 5*time.Second {
			reported = task.Now(ctx)
			j.logger.Info("waiting to start", "reason", wait.error)
		}
		if err := task.Sleep(ctx, j.timeout/10); err != nil {
			return errors.Join(err, wait.error)
		}
	}
}

// waiting is the result of an attempt that should be repeated.
type waiting struct{ error }

// waitUpTo asks for another attempt, unless the start began more than patience ago.
func (j *joiner) waitUpTo(ctx context.Context, patience time.Duration, reason error) error {
	if task.Now(ctx).Sub(j.began) > patience {
		return reason
	}
	return waiting{reason}
}

func (j *joiner) listenForClaims(ctx context.Context) error {
	if j.anyPort || task.Now(ctx).Sub(j.began) > listenTimeouts*j.timeout {
		return nil
	}
	return waiting{errors.New("listening for a cluster that knows this address")}
}

func (j *joiner) otherSeeds() []string { return slices.DeleteFunc(slices.Clone(j.seeds), j.ownAddr) }

// greet says Hello to the seeds, to whoever has claimed this node, and to more, in the order of their addresses.
func (j *joiner) greet(ctx context.Context, more ...string) []answer {
	addrs := slices.Concat(j.seeds, more)
	if claim := j.claim.Load(); claim != nil {
		addrs = append(addrs, claim.caller)
	}
	addrs = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(addrs))), func(addr string) bool { return addr == "" })
	answers := make([]answer, len(addrs))
	ctx, cancel := task.WithTimeout(ctx, j.timeout)
	defer cancel()
	task.Each(ctx, len(addrs), len(addrs), func(i int) {
		answers[i].addr = addrs[i]
		answers[i].Greeting, answers[i].err = j.caller.Hello(ctx, addrs[i])
	})
	return answers
}

// others keeps the answers of other processes.
func (j *joiner) others(answers []answer) []answer {
	return slices.DeleteFunc(slices.Clone(answers), func(a answer) bool { return a.err != nil || a.Process == j.process })
}

// failure explains why seeds did not answer. It is final if one has another secret or is too old to talk to.
func (j *joiner) failure(answers []answer) (final bool, err error) {
	var errs []error
	for _, a := range answers {
		if j.rebuffs[a.addr]++; !errors.Is(a.err, model.ErrUnauthenticated) {
			j.rebuffs[a.addr] = 0
		}
		if j.rebuffs[a.addr] >= rebuffLimit || errors.Is(a.err, model.ErrFailedPrecondition) {
			return true, a.err
		}
		if a.err != nil {
			errs = append(errs, a.err)
		}
	}
	return false, errors.Join(errs...)
}

func (j *joiner) resumeMember(ctx context.Context) error {
	id := j.identity.Get()
	addrs := []string{id.Addr}
	for _, member := range id.Members {
		addrs = append(addrs, member.Addr)
	}
	answers := j.greet(ctx, addrs...)
	if err := j.meetOwnCluster(ctx, id, answers); err != nil {
		return err
	}
	for _, a := range answers {
		if a.err != nil && !peer.Refused(a.err) {
			j.logger.Warn("cannot talk to a node", "error", a.err)
		} else if a.Cluster != "" && a.Cluster != id.Cluster {
			j.logger.Warn("an address of this cluster now belongs to another, which this node will ignore", "address", a.addr, "cluster", id.Cluster, "other", a.Cluster)
		}
	}
	return nil
}

// meetOwnCluster acts on what the nodes of this node's cluster know of it.
func (j *joiner) meetOwnCluster(ctx context.Context, id Identity, answers []answer) error {
	const twice = "so this directory is a copy of a running node's; to add a node, start it on a new, empty directory"
	answers = slices.DeleteFunc(j.others(answers), func(a answer) bool { return a.Cluster != id.Cluster })
	if i := slices.IndexFunc(answers, func(a answer) bool { return a.Node == id.Node }); i >= 0 {
		return model.ErrFailedPrecondition.Errorf("node %s is already running at %s, %s", id.Node, answers[i].addr, twice)
	}
	if i := slices.IndexFunc(answers, func(a answer) bool { return a.CallerUp }); i >= 0 {
		return j.waitUpTo(ctx, lingerTimeouts*j.timeout,
			model.ErrFailedPrecondition.Errorf("node %s is already running, as the node at %s still hears from it, %s", id.Node, answers[i].addr, twice))
	}
	for _, a := range answers {
		if a.Version > id.Version {
			if err := j.identity.CheckVersion(a.Version); err != nil {
				return err
			}
		}
		if err := j.checkProgress(a.CallerProgress); err != nil {
			return err
		}
		j.self.Boot = max(j.self.Boot, a.CallerBoot+1)
		j.met = append(j.met, a.Member)
		j.compareTimeouts(a)
	}
	return nil
}

// compareTimeouts warns of a peer that beats at another pace, since one of the two may take the other for dead.
func (j *joiner) compareTimeouts(a answer) {
	if a.ElectionTimeout != j.timeout {
		j.logger.Warn("another node has a different --election-timeout; give all nodes the same", "address", a.addr, "theirs", a.ElectionTimeout, "ours", j.timeout)
	}
}

func (j *joiner) resumeAlone(ctx context.Context) error {
	id := j.identity.Get()
	answers := j.greet(ctx)
	if claim := j.claim.Load(); claim != nil && claim.cluster != id.Cluster {
		return claimedError(id.Cluster, *claim)
	}
	others := j.others(answers)
	if i := slices.IndexFunc(others, func(a answer) bool { return a.Cluster != "" && a.Cluster != id.Cluster }); i >= 0 {
		return model.ErrFailedPrecondition.Errorf(
			"this data directory belongs to cluster %s, not to cluster %s at %s, and two clusters cannot be merged. "+
				"To serve its data, leave out --join. To add a node to the other cluster, keep this directory and give --data a new one",
			id.Cluster, others[i].Cluster, others[i].addr)
	}
	if err := j.meetOwnCluster(ctx, id, answers); err != nil {
		return err
	}
	// With --bootstrap-expect the seeds may simply not have started. Without it, whoever gave them meant to join.
	if seeds := j.otherSeeds(); len(seeds) > 0 && len(others) == 0 && j.expect == 0 {
		return j.awaitSeeds(ctx, answers)
	}
	return j.listenForClaims(ctx)
}

func claimedError(own string, c claim) error {
	return model.ErrFailedPrecondition.Errorf(
		"this node is a cluster of its own, %s, but nodes of cluster %s are running and take its address for one of theirs. "+
			"Keep its directory. To rejoin them, give --data a new one. To run apart from them, give it other addresses, or stop them", own, c.cluster)
}

// awaitSeeds waits for one of the seeds to be in a cluster.
func (j *joiner) awaitSeeds(ctx context.Context, answers []answer) error {
	final, err := j.failure(answers)
	if final {
		return err
	}
	if len(j.others(answers)) > 0 || err == nil {
		err = errors.New("none of them is in a cluster yet; start the first node without --join, or give every node --bootstrap-expect")
	}
	return j.waitUpTo(ctx, joinPatience, model.ErrUnavailable.Errorf("cannot join %s: %s", strings.Join(j.otherSeeds(), ","), err.Error()))
}

// enter finds a cluster for an empty directory.
func (j *joiner) enter(ctx context.Context) error {
	answers := j.greet(ctx)
	for i, a := range answers {
		if j.ownAddr(a.addr) { // which this machine may not reach, behind NAT or if the name means loopback here
			own := peer.Greeting{Node: j.self.ID, Process: j.process, Founder: region.NodeID(j.founder.Load())}
			answers[i] = answer{Greeting: own, addr: a.addr}
		}
	}
	members := slices.DeleteFunc(j.others(answers), func(a answer) bool { return a.Cluster == "" })
	if len(members) > 0 {
		return j.join(ctx, members)
	}
	if claim := j.claim.Load(); claim != nil {
		return j.waitUpTo(ctx, joinPatience, model.ErrUnavailable.Errorf(
			"nodes of cluster %s know this address, so this empty node will not found another, but it cannot reach them; give --join", claim.cluster))
	}
	switch {
	case j.expect > 0:
		if err := j.chosen(answers); err != nil {
			return err
		}
	case len(j.otherSeeds()) > 0:
		return j.awaitSeeds(ctx, answers)
	}
	if err := j.listenForClaims(ctx); err != nil {
		return err
	}
	return j.identity.Update(func(id *Identity) { id.Cluster, id.Founding = newClusterID(), true })
}

// chosen returns nil if this node should found the cluster of some nodes that share one list of seeds.
//
// Each names as the founder whichever node answers at the first address in sorted order. That node founds once the expected
// number of seeds, which is more than half of them, name it. Since a node names only one, no two can found, in whatever
// order they start. Since a seed that is in a cluster names none, a wiped node cannot found again while its peers are down.
func (j *joiner) chosen(answers []answer) error {
	founder := answers[0].Node
	j.founder.Store(uint64(founder))
	var supporters []region.NodeID
	for _, a := range answers {
		if a.err == nil && a.Founder == founder && !slices.Contains(supporters, a.Node) {
			supporters = append(supporters, a.Node)
		}
	}
	if founder == j.self.ID && len(supporters) >= j.expect {
		return nil
	}
	final, err := j.failure(answers)
	if final {
		return err
	}
	return waiting{errors.Join(model.ErrUnavailable.Errorf(
		"%d of %d nodes are ready to form a cluster around %s; all need the same --join", len(supporters), j.expect, answers[0].addr), err)}
}

// join asks each of some members in turn to take this node in.
func (j *joiner) join(ctx context.Context, members []answer) error {
	first := members[0]
	if i := slices.IndexFunc(members, func(a answer) bool { return a.Cluster != first.Cluster }); i >= 0 {
		return model.ErrFailedPrecondition.Errorf("cannot join: %s is in cluster %s, but %s is in cluster %s, and both are in --join or know this node's address; "+
			"give --join the addresses of only one, and a --gossip address that the other has not used",
			first.addr, first.Cluster, members[i].addr, members[i].Cluster)
	}
	var failure error
	for _, seed := range members {
		admission, err := j.ask(ctx, seed)
		if err == nil {
			if j.compareTimeouts(seed); len(j.otherSeeds()) == 0 {
				j.logger.Warn("this directory was empty, but a running cluster knows this address, so the node has joined it as a new member; "+
					"remove the former one with \"tartan node remove\"", "cluster", seed.Cluster)
			}
			return j.identity.Update(func(id *Identity) {
				id.Cluster, id.Joined, id.Version = seed.Cluster, true, admission.Version
				id.Members = slices.DeleteFunc(admission.Members, func(m gossip.Member) bool { return m.ID == id.Node })
			})
		}
		if code := model.CodeOf(err); code == model.ErrFailedPrecondition || code == model.ErrInvalid {
			return err
		}
		failure = model.ErrUnavailable.Errorf("cannot join through %s: %s", seed.addr, err.Error())
	}
	if j.expect > 0 {
		return waiting{failure}
	}
	return j.waitUpTo(ctx, joinPatience, failure)
}

func (j *joiner) ask(ctx context.Context, seed answer) (peer.Admission, error) {
	if seed.Member.Boot == 0 {
		return peer.Admission{}, errStarting
	}
	if err := j.identity.CheckVersion(seed.Version); err != nil {
		return peer.Admission{}, err
	}
	ctx, cancel := task.WithTimeout(ctx, 5*j.timeout)
	defer cancel()
	if err := checkAdvertised(ctx, j.caller, seed.Member); err != nil {
		return peer.Admission{}, err
	}
	admission, err := j.caller.Join(ctx, seed.addr, seed.Cluster, j.self)
	if err == nil {
		err = j.identity.CheckVersion(admission.Version)
	}
	return admission, err
}

var errStarting = model.ErrUnavailable.Errorf("it is still starting")

// checkAdvertised makes sure that a node is reached at the address that it gives, which is how it will be called.
func checkAdvertised(ctx context.Context, c caller, member gossip.Member) error {
	const advice = "give it --gossip and --advertise addresses at which the other machines reach it"
	greeting, err := c.Hello(ctx, member.Addr)
	if err != nil {
		return model.ErrUnavailable.Errorf("node %s cannot be reached at the address that it advertises (%s); %s", member.ID, err.Error(), advice)
	}
	if greeting.Node != member.ID {
		return model.ErrInvalid.Errorf("node %s advertises %s, where its peer finds node %s; %s", member.ID, member.Addr, greeting.Node, advice)
	}
	return nil
}
