package peer

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tartandb/tartan/model"
)

// MinSecretBytes is the length of the shortest cluster secret.
const MinSecretBytes = 16

// Keys are what a cluster's secret yields.
type Keys struct {
	Gossip []byte // nil without a secret
	TLS    credentials.TransportCredentials
}

var errOtherSecret = errors.New("the other node has a different cluster secret")

// DeriveKeys turns a secret into a key for gossip and a key pair for TLS. Every node derives the same pair, and trusts
// only a peer that proves it holds the private half, so there are no certificates to issue or renew. An empty secret
// gives no protection.
func DeriveKeys(secret []byte) (Keys, error) {
	if len(secret) == 0 {
		return Keys{TLS: insecure.NewCredentials()}, nil
	}
	if len(secret) < MinSecretBytes {
		return Keys{}, model.ErrInvalid.Errorf("the cluster secret must have at least %d bytes", MinSecretBytes)
	}
	material, err := hkdf.Key(sha256.New, secret, nil, "tartan cluster keys", 32+ed25519.SeedSize)
	if err != nil {
		return Keys{}, err
	}
	private := ed25519.NewKeyFromSeed(material[32:])
	public := private.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return Keys{}, err
	}
	return Keys{Gossip: material[:32], TLS: credentials.NewTLS(&tls.Config{
		MinVersion:         tls.VersionTLS13,
		Certificates:       []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true, // VerifyConnection checks the key itself instead of a chain and a name
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errOtherSecret
			}
			return nil
		},
	})}, nil
}
