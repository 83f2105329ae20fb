package backup

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/objects"
)

const testKey, testSecret, testRegion, testBucket = "tartan", "not-a-real-secret", "us-east-1", "backups"

// useS3 leaves nothing of the environment that could lead a client anywhere but to the endpoint.
func useS3(t *testing.T, endpoint string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	nowhere := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": testRegion, "AWS_ACCESS_KEY_ID": testKey, "AWS_SECRET_ACCESS_KEY": testSecret,
		"AWS_SHARED_CREDENTIALS_FILE": nowhere, "AWS_CONFIG_FILE": nowhere,
	} {
		t.Setenv(name, value)
	}
}

func startFakeS3(t *testing.T) (endpoint string) {
	server := httptest.NewServer(gofakes3.New(s3mem.New()).Server())
	t.Cleanup(server.Close)
	return server.URL
}

func makeBucket(t *testing.T, endpoint string) *minio.Client {
	client := must(minio.New(strings.TrimPrefix(endpoint, "http://"),
		&minio.Options{Creds: credentials.NewStaticV4(testKey, testSecret, ""), Region: testRegion, MaxRetries: 1}))
	proctest.Eventually(t, func() error { return client.MakeBucket(t.Context(), testBucket, minio.MakeBucketOptions{}) })
	return client
}

// startSeaweed runs a real S3 server, which checks signatures and checksums.
func startSeaweed(t *testing.T, program string) (endpoint string) {
	dir := t.TempDir()
	identities := `{"identities":[{"name":"t","credentials":[{"accessKey":"` + testKey + `","secretKey":"` + testSecret +
		`"}],"actions":["Admin","Read","Write","List"]}]}`
	must(0, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=s3.json",
		"-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-master.electionTimeout=1s", "-volume.max=32", "-volume.minFreeSpace=0",
	}
	for _, service := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
		"s3.port.grpc", "s3.port"} {
		addr := proctest.FreeAddr(t)
		_, port, _ := net.SplitHostPort(addr)
		args, endpoint = append(args, "-"+service+"="+port), "http://"+addr
		t.Cleanup(func() {
			_ = os.Remove("/tmp/seaweedfs-" + strings.Replace(service, ".port.", "-", 1) + "-" + port + ".sock")
		}) // if it made one
	}
	var printed bytes.Buffer
	server := exec.Command(program, args...)
	server.Dir, server.Env, server.Stderr = dir, []string{"HOME=" + dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}, &printed
	must(0, server.Start())
	t.Cleanup(func() {
		if _ = errors.Join(server.Process.Kill(), server.Wait()); t.Failed() {
			t.Logf("the server's log ends in:\n%s", printed.Bytes()[max(0, printed.Len()-2000):])
		}
	})
	return endpoint
}

// badNetwork stands before an S3 server. It fails the first request of each kind, and cuts the first download of a large file short.
type badNetwork struct {
	proxy    *httputil.ReverseProxy
	failed   sync.Map
	cut      atomic.Bool
	onPart   atomic.Pointer[func()] // is called for the second part of an upload. No request gets through from then on.
	silenced atomic.Bool
}

func (n *badNetwork) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if onPart := n.onPart.Load(); onPart != nil && query.Get("partNumber") == "2" {
		n.silenced.Store(true)
		(*onPart)()
	}
	_, failed := n.failed.LoadOrStore([4]any{r.Method, query.Has("uploadId"), query.Has("uploads"), query.Has("prefix")}, true)
	switch {
	case n.silenced.Load():
		w.WriteHeader(http.StatusForbidden)
	case !failed && r.Method == http.MethodPut:
		_, _ = io.CopyN(io.Discard, r.Body, 10)
		panic(http.ErrAbortHandler)
	case !failed:
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		n.proxy.ServeHTTP(w, r)
	}
}

func (n *badNetwork) cutShort(response *http.Response) error {
	if response.ContentLength > objects.PartBytes && n.cut.CompareAndSwap(false, true) {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, objects.PartBytes/3), response.Body}
	}
	return nil
}

func TestASeriesInS3(t *testing.T) {
	t.Run("fake", func(t *testing.T) { backUpThroughFaults(t, startFakeS3(t)) })
	t.Run("SeaweedFS", func(t *testing.T) {
		program := os.Getenv("TARTAN_TEST_WEED")
		if program == "" {
			t.Skip("TARTAN_TEST_WEED does not name the program; .ci/install-s3 installs it")
		}
		backUpThroughFaults(t, startSeaweed(t, program))
	})
}

func backUpThroughFaults(t *testing.T, endpoint string) {
	const location, rows = "s3://" + testBucket + "/some path/prod/", 10_000
	ctx, direct := t.Context(), makeBucket(t, endpoint)
	network := &badNetwork{proxy: httputil.NewSingleHostReverseProxy(must(url.Parse(endpoint)))}
	network.proxy.ModifyResponse, network.proxy.ErrorLog = network.cutShort, log.New(io.Discard, "", 0)
	front := httptest.NewServer(network)
	defer front.Close()
	useS3(t, front.URL)

	source, sizes := nodetest.Open(t), map[string]int{"plain": 1000, "streamed": 100} // the first takes two parts
	for name, size := range sizes {
		fillRandomly(t, source, name, rows, size, 1)
	}
	must(source.AlterTable(ctx, "streamed", model.Alteration{History: new(time.Hour)}))
	must(0, source.Split(ctx, "streamed", "005000"))

	dying, die := context.WithCancel(ctx)
	defer die()
	network.onPart.Store((*func())(&die))
	if _, err := Add(dying, source, location, nil, Incremental, nil); !errors.Is(err, context.Canceled) {
		t.Fatalf("an interrupted backup gave %v", err)
	}
	network.onPart.Store(nil)
	network.silenced.Store(false)
	if _, err := Restore(ctx, source, location, RestoreOptions{Replace: true}); !errors.Is(err, model.ErrFailedPrecondition) {
		t.Fatalf("its restore gave %v", err)
	}

	full := must(Add(ctx, source, location, nil, Incremental, nil))
	for range 2 {
		for name, size := range sizes {
			fillRandomly(t, source, name, rows, size, 100)
		}
		for i, table := range must(Add(ctx, source, location, nil, Incremental, nil)).Tables {
			_, _, fullBytes := full.Tables[i].Totals()
			if _, _, bytes := table.Totals(); bytes > fullBytes/20 || table.Kind() != []Kind{KindDifferences, KindChanges}[i] {
				t.Errorf("after 1%% of %s changed, its %s take %d bytes, and all of it %d", table.Schema.Name, table.Kind(), bytes, fullBytes)
			}
		}
	}

	uploads := func() (count int) {
		for upload := range direct.ListIncompleteUploads(ctx, testBucket, "", true) {
			count += min(len(upload.UploadID), 1)
		}
		return count
	}
	left := uploads()
	if pruning := must(Prune(ctx, location, Retention{Last: 1}, false)); len(pruning.Removed) != 1 || left != 1 || uploads() != 0 {
		t.Errorf("pruning gave %+v, and left %d of %d uploads", pruning, uploads(), left)
	}
	if backups := must(Verify(ctx, location, nil)); len(backups) != 3 || !network.cut.Load() {
		t.Errorf("there are %d backups, and a download was cut short: %t", len(backups), network.cut.Load())
	}
	target := startCluster(t, 3)[2]
	must(Restore(ctx, target, location, RestoreOptions{}))
	for name := range sizes {
		expectCopy(t, source, name, target, name)
	}
}

func TestBadSettingsForS3AreNamed(t *testing.T) {
	endpoint := startFakeS3(t)
	makeBucket(t, endpoint)
	for _, c := range []struct{ location, variable, value, want string }{
		{"s3://", "AWS_REGION", testRegion, "s3://BUCKET/PATH"},
		{"s3://absent/x", "AWS_REGION", testRegion, "s3://absent/x: The specified bucket does not exist"},
		{"s3://backups/typo", "AWS_REGION", testRegion, "holds no backup"},
		{"s3://backups", "AWS_ACCESS_KEY_ID", "", "no credentials"},
		{"s3://backups", "AWS_SECRET_ACCESS_KEY", "", "no credentials"},
		{"s3://backups", "AWS_ENDPOINT_URL", strings.TrimPrefix(endpoint, "http://"), "must be like"},
	} {
		useS3(t, endpoint)
		t.Setenv(c.variable, c.value)
		if _, err := Verify(t.Context(), c.location, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
