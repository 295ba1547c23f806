//go:build e2e

package bench_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/server"
)

// replayVariable makes the test binary the baseline server. It is a process of
// its own, as vino-bmc is.
const replayVariable = "VINO_BMC_BENCH_REPLAY"

type recording struct {
	Header http.Header
	Body   []byte
	// TLSDir, if set, turns TLS on, with a certificate like the one of --tls.
	TLSDir string
}

// startReplay returns a copy of t that points at a bare net/http server, which
// gives t's first answer to every request.
func startReplay(b *testing.B, t target) target {
	var answer recording
	answer.Header, answer.Body = t.get(b, t.paths[0])
	if t.url.Scheme == "https" {
		answer.TLSDir = b.TempDir()
	}
	input, err := json.Marshal(answer)
	must(b, err)
	cmd := exec.CommandContext(b.Context(), os.Args[0])
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{replayVariable + "=1"}, strings.NewReader(string(input)), os.Stderr
	stdout, err := cmd.StdoutPipe()
	must(b, err)
	must(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() }) // The context kills it.
	t.url = &url.URL{Scheme: t.url.Scheme, User: t.url.User}
	_, err = fmt.Fscan(stdout, &t.url.Host)
	must(b, err)
	return t
}

func replay() {
	var answer recording
	if err := json.NewDecoder(os.Stdin).Decode(&answer); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	if answer.TLSDir != "" {
		certificate, err := server.LoadCertificate(server.CertificateOptions{StateDir: answer.TLSDir, Hosts: []string{"127.0.0.1"}})
		if err != nil {
			log.Fatal(err)
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate.Current()}})
	}
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), answer.Header)
		_, _ = w.Write(answer.Body) // The client checks what it gets.
	})))
}
