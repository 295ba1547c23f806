package server

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/internal/textfile"
)

const (
	maxPEMSize     = 1 << 20
	reloadInterval = time.Second
)

// CertificateOptions say where the server's certificate comes from.
type CertificateOptions struct {
	// CertFile and KeyFile are PEM files, read again when they change. With
	// neither, a self-signed certificate is made and kept in StateDir.
	CertFile, KeyFile string
	// StateDir also keeps a certificate given to [Certificate.Replace].
	StateDir string
	// ForgetReplacement keeps that one in memory only. It is for a server that
	// is open to all, where any client could otherwise install its own key for good.
	ForgetReplacement bool
	// Hosts are the names and addresses, with or without a port, that a
	// self-signed certificate must cover besides localhost.
	Hosts  []string
	Logger *slog.Logger
}

// A Certificate is the server's identity, which can change while it runs.
type Certificate struct {
	opts    CertificateOptions
	current atomic.Pointer[tls.Certificate]

	mu      sync.Mutex
	read    time.Time // when the files were last read
	source  string    // their content then
	problem string    // what was wrong then, to say it only once
}

// LoadCertificate reads or makes the certificate.
func LoadCertificate(o CertificateOptions) (*Certificate, error) {
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, errors.New("a TLS certificate and its key must be given together")
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	c := &Certificate{opts: o}
	load := c.loadFiles
	if o.CertFile == "" {
		load = c.loadSelfSigned
	}
	if err := load(); err != nil {
		return nil, fmt.Errorf("TLS certificate: %w", err)
	}
	return c, nil
}

// Current returns the certificate that new connections get.
func (c *Certificate) Current() *tls.Certificate {
	if c.opts.CertFile != "" && c.mu.TryLock() {
		defer c.mu.Unlock()
		if time.Since(c.read) >= reloadInterval {
			c.reload()
		}
	}
	return c.current.Load()
}

func (c *Certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.Current(), nil }

// Replace serves another certificate from now on, also after a restart. It
// takes the place of CertFile and KeyFile only until those files change.
func (c *Certificate) Replace(cert tls.Certificate) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.opts.ForgetReplacement {
		if err := c.save(c.replacementName(), cert); err != nil {
			return fmt.Errorf("store the certificate: %w", err)
		}
	}
	c.current.Store(&cert)
	return nil
}

// replacementName ties a replacement to the certificate file that it replaced.
func (c *Certificate) replacementName() string {
	if c.source == "" {
		return "replacement.pem"
	}
	sum := sha256.Sum256([]byte(c.source))
	return fmt.Sprintf("replacement-%x.pem", sum[:8])
}

func (c *Certificate) reload() {
	err := c.loadFiles()
	if err == nil {
		c.problem = ""
	} else if err.Error() != c.problem {
		c.problem = err.Error()
		c.opts.Logger.Warn("keeping the TLS certificate last read", "error", err)
	}
}

func (c *Certificate) loadFiles() error {
	c.read = time.Now()
	certPEM, err := textfile.ReadFile(c.opts.CertFile, maxPEMSize)
	if err != nil || certPEM != "" && certPEM == c.source {
		return err
	}
	keyPEM, err := textfile.ReadFile(c.opts.KeyFile, maxPEMSize)
	if err != nil {
		return err
	}
	cert, err := tls.X509KeyPair([]byte(certPEM), []byte(keyPEM))
	if err != nil {
		return fmt.Errorf("%s and %s: %w", c.opts.CertFile, c.opts.KeyFile, err)
	}
	c.source = certPEM
	replacement, err := c.load(c.replacementName())
	c.current.Store(cmp.Or(replacement, &cert))
	return err
}

func (c *Certificate) loadSelfSigned() error {
	const name = "self-signed.pem"
	if replacement, err := c.load(c.replacementName()); replacement != nil || err != nil {
		c.current.Store(replacement)
		return err
	}
	kept, err := c.load(name)
	if err != nil {
		return err
	}
	hosts := hostNames(c.opts.Hosts)
	if kept != nil && stillFits(kept.Leaf, hosts) {
		c.current.Store(kept)
		c.export(kept)
		return nil
	}
	cert, err := selfSigned(append(hosts, localNames(c.opts.Hosts)...))
	if err != nil {
		return err
	}
	c.current.Store(&cert)
	if err := c.save(name, cert); err != nil {
		return err
	}
	c.export(&cert)
	return nil
}

// export writes the self-signed certificate without its key, for clients to
// trust. The server can do without that file.
func (c *Certificate) export(cert *tls.Certificate) {
	if c.opts.StateDir == "" {
		return
	}
	data := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]})
	if err := statefile.WriteFile(c.path("self-signed.crt"), data); err != nil {
		c.opts.Logger.Warn("cannot write the certificate for clients", "error", err)
	}
}

func (c *Certificate) path(name string) string { return filepath.Join(c.opts.StateDir, "tls", name) }

// load returns nil if nothing is stored under the name.
func (c *Certificate) load(name string) (*tls.Certificate, error) {
	if c.opts.StateDir == "" {
		return nil, nil
	}
	cert, err := tls.LoadX509KeyPair(c.path(name), c.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", c.path(name), err)
	}
	return &cert, nil
}

// save puts the chain and the key in one file, so that they change together.
func (c *Certificate) save(name string, cert tls.Certificate) error {
	if c.opts.StateDir == "" {
		return nil
	}
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	if err != nil {
		return err
	}
	var data []byte
	for _, der := range cert.Certificate {
		data = append(data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	data = append(data, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := statefile.MakeFolder(filepath.Dir(c.path(name))); err != nil {
		return err
	}
	return statefile.WriteFile(c.path(name), data)
}
