package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/client"
	"github.com/vino-bmc/vino-bmc/internal/textfile"
)

// Exit statuses of the client commands.
const (
	exitUnreachable = 3
	exitDenied      = 4
	exitNotFound    = 5
	exitTimeout     = 6
)

const (
	maxPasswordFile = 4 << 10
	maxCAFile       = 4 << 20
)

// clientFlags say which Redfish service a command talks to.
type clientFlags struct {
	url                          string
	user, password, passwordFile string
	caFile                       string
	insecure                     bool
}

func (c *clientFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&c.url, "url", "http://127.0.0.1:8000", "`address` of the Redfish service, or a BareMetalHost's BMC address")
	flags.StringVarP(&c.user, "user", "u", "", "user `name`, or NAME:PASSWORD (default admin, if there is a password)")
	flags.StringVarP(&c.password, "password", "p", "", "`password`; other users can see a flag, so prefer VINO_BMC_PASSWORD")
	flags.StringVar(&c.passwordFile, "password-file", "", "`file` that holds the password, or - for standard input")
	flags.StringVar(&c.caFile, "ca-cert", "", "PEM `file` with the certificates to trust, in place of the system's")
	flags.BoolVarP(&c.insecure, "insecure", "k", false, "do not check the service's certificate")
}

// endpoint checks the flags. For a user without a password, it asks on a terminal.
func (c *clientFlags) endpoint(cmd *cobra.Command) (client.Endpoint, error) {
	e, err := client.ParseAddress(c.url)
	if err != nil {
		return e, usageError("--url: %w", err)
	}
	if e.TLS, err = c.trust(); err != nil {
		return e, usageError("--ca-cert: %w", err)
	}
	fromFile, err := readPassword(c.passwordFile, cmd.InOrStdin())
	if err != nil {
		return e, usageError("--password-file: %w", err)
	}
	user, inline, _ := strings.Cut(c.user, ":")
	e.User, e.Password = cmp.Or(user, e.User), cmp.Or(inline, fromFile, c.password, e.Password)
	switch {
	case e.Password != "":
		e.User = cmp.Or(e.User, bmc.GeneratedUser)
	case e.User != "":
		e.Password, err = askPassword(cmd, e.User)
	}
	return e, err
}

func (c *clientFlags) trust() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: c.insecure}
	if c.caFile == "" {
		return config, nil
	}
	text, err := textfile.ReadFile(c.caFile, maxCAFile)
	if err != nil {
		return nil, err
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("%s holds no PEM certificate", c.caFile)
	}
	return config, nil
}

func readPassword(file string, stdin io.Reader) (text string, err error) {
	switch file {
	case "":
		return "", nil
	case "-":
		text, err = textfile.Read(stdin, maxPasswordFile)
	default:
		text, err = textfile.ReadFile(file, maxPasswordFile)
	}
	if text = strings.Trim(text, "\n"); err == nil && (text == "" || strings.Contains(text, "\n")) {
		return "", fmt.Errorf("%s must hold one line, the password", file)
	}
	return text, err
}

func askPassword(cmd *cobra.Command, user string) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", usageError("%s needs a password: set VINO_BMC_PASSWORD or give --password-file", user)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Password for %s: ", user)
	defer fmt.Fprintln(cmd.ErrOrStderr())
	var password []byte
	read := make(chan error, 1)
	go func() {
		var err error
		password, err = term.ReadPassword(fd)
		read <- err
	}()
	select {
	case err := <-read:
		return string(password), err
	case <-cmd.Context().Done(): // The read goes on, with the echo off.
		return "", cmp.Or(term.Restore(fd, state), cmd.Context().Err())
	}
}
