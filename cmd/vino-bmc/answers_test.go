package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/crypto/bcrypt"
)

var updateAnswers = flag.Bool("update", false, "rewrite the files in testdata/answers")

// TestAnswers compares what each server answers, for a crawl and for the requests
// in testdata/answers/requests.txt, with a recording. The agent must answer as serve does.
func TestAnswers(t *testing.T) {
	// It stands in for an image server, a subscriber and an API server that is down.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api") {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, "an image")
	}))
	defer other.Close()
	hash, err := bcrypt.GenerateFromPassword([]byte("admin-secret"), bcrypt.MinCost)
	check(t, err)
	files := map[string]string{
		"users":      "admin:" + string(hash),
		"sushy.conf": "SUSHY_EMULATOR_AUTH_FILE = 'users'\nSUSHY_EMULATOR_LISTEN_PORT = 0\n",
		"kubeconfig": "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '" + other.URL + "'}}]}",
	}
	const common = " --simulate=1 --listen 127.0.0.1:0 --auth-file users --state-dir state"
	for _, server := range []struct{ command, recording string }{
		{"serve" + common, "serve"},
		{"agent --all-domains --kubeconfig kubeconfig --namespace lab --node-name node" + common, "serve"},
		{"sushy-emulator --fake --config sushy.conf", "sushy-emulator"},
	} {
		args := strings.Fields(server.command)
		t.Run(args[0], func(t *testing.T) {
			r := recorder{t: t, url: startServer(t, files, args)}
			r.crawl()
			r.play(other.URL)
			got := []byte(r.stable(other.URL))
			path := filepath.Join("testdata", "answers", server.recording+".txt")
			if *updateAnswers && args[0] == server.recording {
				check(t, os.WriteFile(path, got, 0o644))
			}
			want, err := os.ReadFile(path)
			check(t, err)
			if d := diff.Diff(path, want, "now", got); d != nil {
				t.Errorf("if this change is meant, run the test with -update:\n%s", d)
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startServer runs the program in a new directory that holds files, and returns its URL.
func startServer(t *testing.T, files map[string]string, args []string) string {
	cmd := exec.Command("vino-bmc", args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir}
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600))
	}
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	serving := regexp.MustCompile(`serving Redfish.*?(http://[^/]+)/redfish`)
	var log []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); log = append(log, lines.Text()) {
		if match := serving.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return match[1]
		}
	}
	t.Fatalf("the server ended:\n%s", strings.Join(log, "\n"))
	return ""
}

// recorder writes down requests and their answers.
type recorder struct {
	t                *testing.T
	url              string
	system, location string // the first system's UUID, and the last Location header
	text             strings.Builder
}

// crawl reads all that the root links to, directly or not.
func (r *recorder) crawl() {
	links := regexp.MustCompile(`"(?:@odata\.id|Uri)":"([^"#]+)"`)
	queue := []string{"/redfish", "/redfish/v1/", "/redfish/v1/odata", "/redfish/v1/$metadata"}
	for i := 0; i < len(queue); i++ {
		for _, match := range links.FindAllStringSubmatch(r.ask(http.MethodGet, queue[i], ""), -1) {
			if !slices.Contains(queue, match[1]) {
				queue = append(queue, match[1])
			}
			if uuid, ok := strings.CutPrefix(match[1], "/redfish/v1/Systems/"); ok && r.system == "" {
				r.system = uuid
			}
		}
	}
}

// play sends the requests of requests.txt, which describes its own format.
func (r *recorder) play(otherURL string) {
	script, err := os.ReadFile(filepath.Join("testdata", "answers", "requests.txt"))
	check(r.t, err)
	for line := range strings.Lines(string(script)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		line = strings.NewReplacer("~", "/redfish/v1", "SYSTEM", r.system, "OTHER", otherURL, "LOCATION", r.location).Replace(line)
		parts := strings.Split(line, " | ")
		request := append(strings.SplitN(parts[0], " ", 3), "")
		r.ask(request[0], request[1], request[2], parts[1:]...)
	}
}

// ask returns the answer's body, with the members of JSON objects sorted.
func (r *recorder) ask(method, path, body string, headers ...string) string {
	req, err := http.NewRequest(method, r.url+path, strings.NewReader(body))
	check(r.t, err)
	req.SetBasicAuth("admin", "admin-secret")
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "User" {
			req.SetBasicAuth(value, value+"-secret")
		} else {
			req.Header.Set(name, value)
		}
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	check(r.t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	check(r.t, err)
	if value := any(nil); json.Unmarshal(answer, &value) == nil {
		answer, err = json.Marshal(value)
		check(r.t, err)
	}
	if location := resp.Header.Get("Location"); location != "" {
		r.location = location
	}
	fmt.Fprintf(&r.text, "%s\n  %d", strings.TrimSpace(strings.Join(append([]string{method, path, body}, headers...), " ")), resp.StatusCode)
	for _, name := range []string{"Allow", "Cache-Control", "Content-Type", "ETag", "Link", "Location", "OData-Version", "Retry-After", "WWW-Authenticate"} {
		if value := resp.Header.Get(name); value != "" {
			fmt.Fprintf(&r.text, " | %s: %s", name, value)
		}
	}
	fmt.Fprintln(&r.text, strings.TrimRight("\n  "+strings.Join(strings.Fields(string(answer)), " "), "\n "))
	return string(answer)
}

// stable returns the record without what differs between runs, and with the commonest text shortened.
func (r *recorder) stable(otherURL string) string {
	text := strings.NewReplacer(
		r.system, "SYSTEM", otherURL, "OTHER", "/redfish/v1", "~", "http://redfish.dmtf.org/schemas/v1", "DMTF",
		" | Cache-Control: no-store | Content-Type: application/json", " | JSON",
	).Replace(r.text.String())
	for _, rule := range [][2]string{
		{`\\?"[0-9a-f]{16}\\?"`, "TAG"},
		{`20\d\d-\d\d-\d\dT[\d:]{8}`, "TIME"},
		{`"Port":\d+`, `"Port":PORT`},
		{`("(?:ServiceEntryPoint)?UUID":)"\w{8}-\w{4}-5[\w-]+"`, `$1"HOST"`},
		{`(Sessions/|Subscriptions/|Accounts/|"Id":")([a-z2-7]{12}|[a-z2-7]{16})\b`, "${1}ID"},
	} {
		text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
	}
	return text
}
