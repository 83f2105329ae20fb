package objects

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/tartandb/tartan/model"
)

const s3Scheme = "s3://"

// openS3 reads the variables that AWS's own tools do. It sends nothing to the bucket.
func openS3(location string) (Store, error) {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, s3Scheme), "/")
	if err := s3utils.CheckValidBucketName(name); err != nil {
		return nil, model.ErrInvalid.Errorf("%s must be written s3://BUCKET/PATH: %w", model.Quote(location), err)
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	address := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	endpoint, err := url.Parse(address)
	if err != nil || (endpoint.Scheme != "http" && endpoint.Scheme != "https") || endpoint.Host == "" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, model.ErrInvalid.Errorf("AWS_ENDPOINT_URL is %s; it must be like https://HOST or http://HOST:PORT", model.Quote(address))
	}
	options := minio.Options{Secure: endpoint.Scheme == "https", Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))}
	if options.Creds, err = findCredentials(); err != nil {
		return nil, err
	}
	transport, err := minio.DefaultTransport(options.Secure)
	if err != nil {
		return nil, err
	}
	if path := os.Getenv("AWS_CA_BUNDLE"); path != "" {
		authorities := x509.NewCertPool()
		if bundle, err := os.ReadFile(path); err != nil || !authorities.AppendCertsFromPEM(bundle) {
			return nil, model.ErrInvalid.Errorf("AWS_CA_BUNDLE must name a file of PEM certificates, and %s is not one", path)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}
	}
	options.Transport = transport
	client, err := minio.NewCore(endpoint.Host, &options)
	if err != nil {
		return nil, model.ErrInvalid.Errorf("S3 at %s: %w", address, err)
	}
	return &bucket{client: client, name: name, prefix: prefix}, nil
}

// findCredentials asks for a role only if the environment says that there is one. Elsewhere, the search for a metadata server
// would hang, or reach whoever has its address.
func findCredentials() (*credentials.Credentials, error) {
	var provider credentials.Provider = &credentials.FileAWSCredentials{}
	switch role := cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != "" || os.Getenv("AWS_EC2_METADATA_DISABLED") == "false"; {
	case os.Getenv("AWS_ACCESS_KEY_ID") != "":
		provider = &credentials.EnvAWS{}
	case role && os.Getenv("AWS_PROFILE") == "":
		provider = &credentials.IAM{}
	}
	found := credentials.New(provider)
	keys, err := found.GetWithContext(nil)
	if err == nil && keys.AccessKeyID != "" && keys.SecretAccessKey != "" {
		return found, nil
	}
	problem := "there are no credentials for S3"
	if err != nil {
		problem = fmt.Sprintf("%s (%v)", problem, err)
	}
	return nil, model.ErrUnauthenticated.Errorf("%s\nSet AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, "+
		"or for the role of an EC2 instance AWS_EC2_METADATA_DISABLED=false", problem)
}
