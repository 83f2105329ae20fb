package integration

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"cloud.google.com/go/bigtable"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

// officialClient is Google's Go client, for one instance of one server.
type officialClient struct {
	*testing.T
	*bigtable.Client
	admin *bigtable.AdminClient
}

func dialOfficial(t *testing.T, server *proctest.Server, project, instance string, options ...option.ClientOption) officialClient {
	t.Setenv("BIGTABLE_EMULATOR_HOST", server.GRPC)
	c := officialClient{T: t}
	var err error
	c.admin, err = bigtable.NewAdminClient(t.Context(), project, instance)
	c.ok(err)
	config := bigtable.ClientConfig{MetricsProvider: bigtable.NoopMetricsProvider{}}
	c.Client, err = bigtable.NewClientWithConfig(t.Context(), project, instance, config, options...)
	c.ok(err)
	t.Cleanup(func() {
		c.admin.Close()
		c.Close()
	})
	return c
}

func (c officialClient) ok(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// create makes a table with the family f.
func (c officialClient) create(name string, splits ...string) *bigtable.Table {
	c.Helper()
	c.ok(c.admin.CreateTableFromConf(c.Context(),
		&bigtable.TableConf{TableID: name, SplitKeys: splits, ColumnFamilies: map[string]bigtable.Family{"f": {}}}))
	return c.Open(name)
}

func (c officialClient) set(table *bigtable.Table, key, qualifier, value string) {
	c.Helper()
	change := bigtable.NewMutation()
	change.Set("f", qualifier, 1000, []byte(value))
	c.ok(table.Apply(c.Context(), key, change))
}

// scan returns the cells of family f, each as "key column=value".
func (c officialClient) scan(table *bigtable.Table, rows bigtable.RowSet, options ...bigtable.ReadOption) (cells []string) {
	c.Helper()
	c.ok(table.ReadRows(c.Context(), rows, func(row bigtable.Row) bool {
		for _, cell := range row["f"] {
			cells = append(cells, cell.Row+" "+cell.Column+"="+string(cell.Value))
		}
		return true
	}, options...))
	return cells
}

func (c officialClient) same(what string, got, want []string) {
	c.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		c.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// load writes numbered rows in bulk, and returns what scan should give for them.
func (c officialClient) load(table *bigtable.Table, rows int) (cells []string) {
	c.Helper()
	var keys []string
	var changes []*bigtable.Mutation
	for i := range rows {
		key, value, change := fmt.Sprintf("%05d", i), fmt.Sprintf("%0500d", i), bigtable.NewMutation()
		change.Set("f", "q", bigtable.Now(), []byte(value))
		keys, changes, cells = append(keys, key), append(changes, change), append(cells, key+" f:q="+value)
	}
	failures, err := table.ApplyBulk(c.Context(), keys, changes)
	c.ok(err)
	if failures != nil {
		c.Fatal(failures)
	}
	return cells
}

func TestBigtableDataSurvivesAKill(t *testing.T) {
	server := proctest.Start(t)
	c := dialOfficial(t, server, "shop", "prod")
	table, counters := c.create("orders", "02000"), c.create("counters")
	want := c.load(table, 5000)
	var increments errgroup.Group
	for range 50 {
		increments.Go(func() error {
			change := bigtable.NewReadModifyWrite()
			change.Increment("f", "n", 2)
			_, err := counters.ApplyReadModifyWrite(t.Context(), "hits", change)
			return err
		})
	}
	c.ok(increments.Wait())
	server.Kill()
	server.Start()

	c = dialOfficial(t, server, "shop", "prod")
	table = c.Open("orders")
	c.same("every row", c.scan(table, bigtable.InfiniteRange("")), want)
	c.same("a reversed, filtered scan across regions", c.scan(table, bigtable.NewRange("", "02005"), bigtable.ReverseScan(),
		bigtable.LimitRows(2), bigtable.RowFilter(bigtable.ValueFilter(".*0"))), []string{want[2000], want[1990]})
	c.same("the counter", c.scan(c.Open("counters"), bigtable.SingleRow("hits"), bigtable.RowFilter(bigtable.LatestNFilter(1))),
		[]string{"hits f:n=\x00\x00\x00\x00\x00\x00\x00\x64"})
}

func TestBigtableThroughAnyNodeOfACluster(t *testing.T) {
	servers := proctest.StartCluster(t, 3)
	writer := dialOfficial(t, servers[0], "local", "local")
	table := writer.create("t", "00100", "00200")
	servers[0].WaitForReplicas("t", 3)
	want := writer.load(table, 300)
	for i, server := range servers {
		c := dialOfficial(t, server, "local", "local")
		c.same("every row", c.scan(c.Open("t"), bigtable.InfiniteRange("")), want)
		keys, err := c.Open("t").SampleRowKeys(t.Context())
		c.ok(err)
		c.same("samples", keys, []string{"00100", "00200"})

		claim, taken := bigtable.NewMutation(), false
		claim.Set("f", "owner", 0, []byte{'0' + byte(i)})
		c.ok(c.Open("t").Apply(t.Context(), "00299", bigtable.NewCondMutation(bigtable.ColumnFilter("owner"), nil, claim),
			bigtable.GetCondMutationResult(&taken)))
		if taken != (i > 0) {
			t.Errorf("node %d found the row taken: %v", i, taken)
		}
		want = append(want[:299], "00299 f:owner=0", want[len(want)-1])
	}
}

func TestBigtableLargeRowOverItsOwnConnection(t *testing.T) {
	server := proctest.Start(t)
	conn, err := grpc.NewClient(server.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		t.Fatal(err)
	}
	c := dialOfficial(t, server, "local", "local", option.WithGRPCConn(conn))
	table, value := c.create("t"), strings.Repeat("0123456789", 1<<20)
	c.set(table, "r", "q", value)
	if cells := c.scan(table, bigtable.SingleRow("r")); len(cells) != 1 || cells[0] != "r f:q="+value {
		t.Errorf("a 10 MiB value came back changed, in %d cells", len(cells))
	}
}

// rest makes a request and returns the reply.
func (c officialClient) rest(method, url, body string) []byte {
	c.Helper()
	request, err := http.NewRequestWithContext(c.Context(), method, url, strings.NewReader(body))
	c.ok(err)
	response, err := http.DefaultClient.Do(request)
	c.ok(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	c.ok(err)
	if response.StatusCode >= http.StatusMultipleChoices {
		c.Fatalf("%s %s: %s", method, url, reply)
	}
	return reply
}

func (c officialClient) sameJSON(what string, got []byte, want string) {
	c.Helper()
	var compact bytes.Buffer
	c.ok(json.Compact(&compact, got))
	if !strings.Contains(compact.String(), want) {
		c.Errorf("%s gave %s, which lacks %s", what, &compact, want)
	}
}

func TestBigtableWritesReadRightElsewhere(t *testing.T) {
	const key, value, name = "\xff/\x00", "\x80\x00\n", "shop/prod/t"
	server := proctest.Start(t)
	c := dialOfficial(t, server, "shop", "prod")
	table := c.create("t")
	c.set(table, key, "q", value)
	c.set(table, "text", "q", "007")
	count := bigtable.NewReadModifyWrite()
	count.Increment("f", "n", -3)
	_, err := table.ApplyReadModifyWrite(t.Context(), "text", count)
	c.ok(err)

	wrapped := func(raw string) string { return `{"base64":"` + base64.StdEncoding.EncodeToString([]byte(raw)) + `"}` }
	row := `{"key":` + wrapped(key) + `,"cells":{"f":{"q":` + wrapped(value) + `}}}`
	rows := server.URL() + "/v1/tables/shop%2Fprod%2Ft/rows/"
	c.sameJSON("REST", c.rest(http.MethodGet, rows+"%FF%2F%00", ""), row)
	c.sameJSON("REST", c.rest(http.MethodGet, rows+"text?versions=1", ""), `"q":[{"timestamp":1000,"value":"007"}]`)
	c.sameJSON("the CLI", []byte(server.Run("scan", name, "--start", "u", "--format", "json")), row)
	c.sameJSON("SQL", []byte(server.Run("query", "--format", "json", `SELECT _key, q, to_int64(n) FROM "`+name+`" ORDER BY _key`)),
		`[["text","007",-3],[`+wrapped(key)+`,`+wrapped(value)+`,null]]`)
}

func TestBigtableReadsOtherInterfacesWrites(t *testing.T) {
	server := proctest.Start(t)
	c := dialOfficial(t, server, "local", "local")
	server.Run("table", "create", "t", "--family", "f:layout=column")
	server.Run("put", "t", "cli\xfe", "f:q=1.50\xff")
	c.rest(http.MethodPut, server.URL()+"/v1/tables/t/rows/rest%00%FF", `{"f":{"q":{"base64":"gAAK"}}}`)
	results, err := server.Dial().Store().Write(t.Context(), "t",
		[]model.Write{{Key: "go", Mutations: []model.Mutation{model.Set("f", "\xff", "")}}})
	c.ok(err)
	c.ok(results[0].Err)

	want := []string{"cli\xfe f:q=1.50\xff", "go f:\xff=", "rest\x00\xff f:q=\x80\x00\n"}
	c.same("from memory", c.scan(c.Open("t"), bigtable.InfiniteRange("")), want)
	server.Run("table", "flush", "t")
	c.same("from columns on disk", c.scan(c.Open("t"), bigtable.InfiniteRange("")), want)
	tables, err := c.admin.Tables(t.Context())
	c.ok(err)
	c.same("the tables", tables, []string{"t"})
}
