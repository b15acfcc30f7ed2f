package kafka

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"redotap/internal/fault"
	"redotap/test/servers"
)

func TestBadURLsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"kafka:///":                              "expected kafka://",
		"kafka://h/topic":                        "expected kafka://",
		"kafka://h:99999":                        "host:port",
		"kafka://h?brokers=a:b":                  "host:port",
		"kafka://u:secret@h?acks=secret":         `unknown parameter "acks"`,
		"kafka://h?encoding=secret":              "connect, readable",
		"kafka://h?partitions=0":                 "from 1 to",
		"kafka://h?tls=true&tls=false":           "exactly one",
		"kafka://h?tls=false&tls_ca=ca.pem":      "contradicts",
		"kafka://h?tls_ca=settings_test.go":      "no PEM",
		"kafka://h?sasl=plain":                   "user and a password",
		"kafka://u:secret%07@h":                  "SCRAM forbids",
		"kafka://u:secret@h?sasl=scram-sha-1024": "plain, scram-sha-256",
	} {
		u, err := url.Parse(text)
		if err == nil {
			_, err = parseURL(u)
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestDefaults(t *testing.T) {
	u, _ := url.Parse("kafka://u:p@a?brokers=b:1,[::1]")
	s, err := parseURL(u)
	if err != nil || !slices.Equal(s.brokers, []string{"a:9092", "b:1", "[::1]:9092"}) || s.tls == nil || s.sasl.Name() != "SCRAM-SHA-512" {
		t.Errorf("%+v, %v", s, err)
	}
}

// certificate writes a self-signed certificate for 127.0.0.1 and its key to one file.
func certificate(t *testing.T) (path string) {
	private, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = "broker"
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	path = filepath.Join(t.TempDir(), "broker.pem")
	both := slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	if err := os.WriteFile(path, both, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// expectSecure checks a listener that needs TLS, and the user u with the password secret.
func expectSecure(t *testing.T, broker servers.Broker, pemFile, mechanism string) {
	r := newRig(t, broker)
	try := func(password string, parameters ...string) error {
		u := broker.URL(append(parameters, "sasl="+mechanism)...)
		u.User = url.UserPassword("u", password)
		s, err := Open(t.Context(), u, Options{Pipeline: r.pipeline})
		if err != nil {
			return err
		}
		defer s.Close()
		if _, err := s.Lead(t.Context()); err != nil {
			return err
		}
		return s.Apply(t.Context(), orders(1, 1))
	}
	r.must(try("secret", "tls_ca="+pemFile, "tls_cert="+pemFile, "tls_key="+pemFile))
	r.expectFault(try("secret"), fault.Usage, "tls_ca")
	if err := try("hunter2", "tls_ca="+pemFile); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with a wrong password: %v", err)
	}
}

func TestTLSAndSASL(t *testing.T) {
	pemFile := certificate(t)
	pair, err := tls.LoadX509KeyPair(pemFile, pemFile)
	if err != nil {
		t.Fatal(err)
	}
	for mechanism := range mechanisms {
		broker, _ := servers.FakeKafka(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}),
			kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "u", "secret"))
		expectSecure(t, broker, pemFile, mechanism)
	}
}

func TestAbsentBrokerIsTransient(t *testing.T) {
	broker, cluster := servers.FakeKafka(t)
	cluster.Close()
	_, err := Open(t.Context(), broker.URL(), Options{Pipeline: "p"})
	newRig(t, broker).expectFault(err, fault.Transient, broker.Address)
}
