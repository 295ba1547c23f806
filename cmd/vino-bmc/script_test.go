package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"
	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/internal/porttest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"vino-bmc": main, "sushy-emulator": main, "vbmc": main, "vbmcd": main})
}

// TestScripts runs the program as its users do. $REPO is the repository's root.
// A script that opens a hypervisor must simulate it, or name a socket under $WORK.
func TestScripts(t *testing.T) {
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repo)
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[serverKey{}] = &scriptServer{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await":       positive(2, scriptAwait),
			"capture":     positive(3, scriptCapture),
			"exits":       positive(2, scriptExits),
			"expand":      positive(1, scriptExpand),
			"unbase64":    positive(1, scriptUnbase64),
			"freeports":   positive(1, scriptFreePorts),
			"freerange":   positive(1, scriptFreeRange),
			"htpasswd":    positive(3, scriptHtpasswd),
			"request":     positive(3, scriptRequest),
			"serve-files": positive(1, scriptServeFiles),
			"shutdown":    positive(0, scriptShutdown),
			"start":       positive(1, scriptStart),
		},
	})
}

// positive makes a command that cannot be negated, and needs some arguments.
func positive(minArgs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("the command takes no ! and at least %d arguments", minArgs)
		}
		run(ts, args)
	}
}

// exits STATUS PROGRAM ARG... is exec for a program that must end with that status.
func scriptExits(ts *testscript.TestScript, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

type serverKey struct{}

// scriptServer is the process that a script started last.
type scriptServer struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// start PROGRAM ARG... runs a server on a free port, and waits until it serves.
// It sets $URL, $ADDR and $VINO_BMC_URL. The output is in server.out and server.log.
func scriptStart(ts *testscript.TestScript, args []string) {
	ts.Check(ts.Exec("env")) // A script's variables cannot be listed otherwise.
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = ts.MkAbs(".")
	cmd.Env = strings.Split("VINO_BMC_LISTEN=127.0.0.1:0\n"+strings.TrimSpace(ts.ReadFile("stdout")), "\n")
	create := func(name string) *os.File {
		f, err := os.Create(ts.MkAbs(name))
		ts.Check(err)
		ts.Defer(func() { f.Close() })
		return f
	}
	cmd.Stdout, cmd.Stderr = create("server.out"), create("server.log")
	ts.Check(cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // shutdown checks the status.
		close(exited)
	}()
	ts.Defer(func() {
		_ = cmd.Process.Kill() // It may have exited.
		<-exited
	})
	*ts.Value(serverKey{}).(*scriptServer) = scriptServer{cmd, exited}

	match := awaitMatch(ts, `serving Redfish.*?(https?://([^/]+))/redfish`, "server.log", exited)
	ts.Setenv("URL", match[1])
	ts.Setenv("VINO_BMC_URL", match[1])
	ts.Setenv("ADDR", match[2])
}

// shutdown sends the server SIGTERM, on which it must exit with status 0.
func scriptShutdown(ts *testscript.TestScript, _ []string) {
	server := ts.Value(serverKey{}).(*scriptServer)
	ts.Check(server.cmd.Process.Signal(syscall.SIGTERM))
	if <-server.exited; !server.cmd.ProcessState.Success() {
		ts.Fatalf("the server ended with %v:\n%s", server.cmd.ProcessState, ts.ReadFile("server.log"))
	}
}

// await PATTERN FILE is grep for a file that is still being written.
func scriptAwait(ts *testscript.TestScript, args []string) { awaitMatch(ts, args[0], args[1], nil) }

func awaitMatch(ts *testscript.TestScript, pattern, file string, giveUp <-chan struct{}) []string {
	re, timeout := regexp.MustCompile("(?m)"+pattern), time.After(time.Minute)
	for {
		if match := re.FindStringSubmatch(ts.ReadFile(file)); match != nil {
			return match
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-giveUp:
		case <-timeout:
		}
		ts.Fatalf("no match for %s in %s:\n%s", pattern, file, ts.ReadFile(file))
	}
}

// capture NAME PATTERN FILE sets a variable to the pattern's first group. FILE may be stdout or stderr.
func scriptCapture(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile(args[2]))
	if len(match) < 2 {
		ts.Fatalf("no match for %s in %s", args[1], args[2])
	}
	ts.Setenv(args[0], match[1])
}

// unbase64 NAME decodes a variable.
func scriptUnbase64(ts *testscript.TestScript, args []string) {
	value, err := base64.StdEncoding.DecodeString(ts.Getenv(args[0]))
	ts.Check(err)
	ts.Setenv(args[0], string(value))
}

// expand FILE... replaces the variables in files.
func scriptExpand(ts *testscript.TestScript, args []string) {
	for _, file := range args {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(os.Expand(ts.ReadFile(file), ts.Getenv)), 0o600))
	}
}

// freeports NAME... sets each variable to a different port that is free now.
func scriptFreePorts(ts *testscript.TestScript, args []string) {
	for _, name := range args {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		ts.Check(err)
		defer l.Close()
		ts.Setenv(name, strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
	}
}

// freerange NAME... sets the variables to consecutive ports that are free for TCP and UDP.
func scriptFreeRange(ts *testscript.TestScript, args []string) {
	first, err := porttest.Run(ts.Defer)
	ts.Check(err)
	for i, name := range args {
		ts.Setenv(name, strconv.Itoa(first+i))
	}
}

// htpasswd FILE USER PASSWORD writes a file with one user.
func scriptHtpasswd(ts *testscript.TestScript, args []string) {
	hash, err := bcrypt.GenerateFromPassword([]byte(args[2]), bcrypt.MinCost)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), fmt.Appendf(nil, "%s:%s\n", args[1], hash), 0o600))
}

// serve-files DIR serves a directory at $FILES.
func scriptServeFiles(ts *testscript.TestScript, args []string) {
	server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
	ts.Defer(server.Close)
	ts.Setenv("FILES", server.URL)
}

// request [-u USER:PASSWORD] [-H NAME:VALUE] [--ca FILE] STATUS METHOD PATH [BODY|@FILE]
// asks the server at $URL, and wants that status; 0 means a broken connection.
// The answer's body becomes stdout, and its headers stderr.
func scriptRequest(ts *testscript.TestScript, args []string) {
	var flags pflag.FlagSet
	login, headers, ca := flags.StringP("user", "u", "", ""), flags.StringArrayP("header", "H", nil, ""), flags.String("ca", "", "")
	ts.Check(flags.Parse(args))
	body := flags.Arg(3)
	if file, ok := strings.CutPrefix(body, "@"); ok {
		body = ts.ReadFile(file)
	}
	req, err := http.NewRequest(flags.Arg(1), ts.Getenv("URL")+flags.Arg(2), strings.NewReader(body))
	ts.Check(err)
	if body != "" {
		req.Header.Set("Content-Type", "application/json")
	}
	if user, password, ok := strings.Cut(*login, ":"); ok {
		req.SetBasicAuth(user, password)
	}
	for _, header := range *headers {
		name, value, _ := strings.Cut(header, ":")
		req.Header.Set(name, strings.TrimSpace(value))
	}
	req.Host = req.Header.Get("Host")
	roots := x509.NewCertPool()
	if *ca != "" {
		roots.AppendCertsFromPEM([]byte(ts.ReadFile(*ca)))
	}
	transport := http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}
	status, stdout := 0, ts.Stdout()
	if resp, err := transport.RoundTrip(req); err != nil {
		fmt.Fprintln(ts.Stderr(), err)
	} else {
		defer resp.Body.Close()
		status = resp.StatusCode
		_, err = io.Copy(stdout, resp.Body)
		ts.Check(errors.Join(err, resp.Header.Write(ts.Stderr())))
	}
	if strconv.Itoa(status) != flags.Arg(0) {
		ts.Fatalf("status %d, want %s", status, flags.Arg(0))
	}
}
