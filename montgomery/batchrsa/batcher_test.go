package batchrsa

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

func newBatcher(t testing.TB, k *PrivateKey) *Batcher {
	t.Helper()
	b, err := NewBatcher(k, BatcherConfig{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	return b
}

func TestBatcherServesMixedCalls(t *testing.T) {
	key := key1024()
	b := newBatcher(t, prepare(t, key))
	require.True(t, key.PublicKey.Equal(b.Public()))
	pss := &rsa.PSSOptions{Hash: crypto.SHA256}
	var callers sync.WaitGroup
	for _, digest := range numbered(40, 32) {
		callers.Go(func() {
			signature, err := b.Sign(nil, digest, pss)
			assert.NoError(t, err)
			assert.NoError(t, rsa.VerifyPSS(&key.PublicKey, crypto.SHA256, digest, signature, nil))
			signature, err = b.Sign(nil, digest, crypto.SHA256)
			assert.NoError(t, err)
			assert.NoError(t, rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, digest, signature))
			raw, err := b.Raw(encryptRaw(key, signature))
			assert.NoError(t, err)
			assert.Equal(t, signature, raw)
		})
		callers.Go(func() {
			opts := &rsa.OAEPOptions{Hash: crypto.SHA1, Label: digest}
			ciphertext, err := rsa.EncryptOAEPWithOptions(rand.Reader, &key.PublicKey, digest, opts)
			assert.NoError(t, err)
			got, err := b.Decrypt(nil, ciphertext, opts)
			assert.NoError(t, err)
			assert.Equal(t, digest, got)
			got, err = b.Decrypt(nil, ciphertext, &oaepSHA256)
			assert.ErrorIs(t, err, rsa.ErrDecryption)
			assert.Nil(t, got)
		})
	}
	callers.Wait()
}

func TestBatcherRefusals(t *testing.T) {
	k := prepare(t, key1024())
	_, err := NewBatcher(k, BatcherConfig{MaxQueue: -1})
	require.ErrorIs(t, err, montgomery.ErrInvalid)
	b := newBatcher(t, k)
	for _, opts := range []crypto.SignerOpts{nil, (*rsa.PSSOptions)(nil)} {
		_, err = b.Sign(nil, nil, opts)
		require.ErrorIs(t, err, montgomery.ErrInvalid)
	}
	for _, opts := range []crypto.DecrypterOpts{oaepSHA256, (*rsa.OAEPOptions)(nil)} {
		_, err = b.Decrypt(nil, nil, opts)
		require.ErrorIs(t, err, montgomery.ErrInvalid)
	}
	k.secret.Factors[0].Exponent.Data[9] ^= 1
	signature, err := b.Sign(nil, make([]byte, 32), crypto.SHA256)
	require.Same(t, ErrFault, err)
	require.Nil(t, signature)
	require.NoError(t, k.Close())
	_, err = b.Sign(nil, make([]byte, 32), crypto.SHA256)
	require.ErrorIs(t, err, ErrClosed)
}

func TestTLSHandshakes(t *testing.T) {
	b := newBatcher(t, prepare(t, key2048()))
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, b.Public(), b)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(certificate)

	for name, c := range map[string]struct {
		version, suite uint16
		scheme         tls.SignatureScheme
	}{
		"1.3 signs by PSS":    {tls.VersionTLS13, tls.TLS_AES_128_GCM_SHA256, tls.PSSWithSHA256},
		"1.2 signs by v1.5":   {tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, tls.PKCS1WithSHA384},
		"1.2 decrypts a seed": {tls.VersionTLS12, tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.PSSWithSHA256},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
			server.TLS = &tls.Config{CipherSuites: []uint16{c.suite}, Certificates: []tls.Certificate{
				{Certificate: [][]byte{der}, PrivateKey: b, SupportedSignatureAlgorithms: []tls.SignatureScheme{c.scheme}},
			}}
			server.StartTLS()
			defer server.Close()
			client := http.Client{Transport: &http.Transport{
				DisableKeepAlives: true,
				TLSClientConfig:   &tls.Config{RootCAs: roots, MinVersion: c.version, MaxVersion: c.version, CipherSuites: []uint16{c.suite}},
			}}
			var clients sync.WaitGroup
			for range 8 {
				clients.Go(func() {
					response, err := client.Get(server.URL)
					if assert.NoError(t, err) {
						defer response.Body.Close()
						body, err := io.ReadAll(response.Body)
						assert.NoError(t, err)
						assert.Equal(t, "hello", string(body))
					}
				})
			}
			clients.Wait()
		})
	}
}
