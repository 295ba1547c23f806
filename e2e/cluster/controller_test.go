//go:build e2e

package cluster_test

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// controller is the process that deploy/controller.yaml describes. It reaches
// the API server through a proxy that notes each write.
type controller struct {
	*process
	log             *harness.Output
	probes, metrics string

	mu     sync.Mutex
	writes []write
	// fuse, if positive, is the number of writes that the process has left to live.
	fuse int
}

type write struct {
	method, path string
	status       int
}

func (w write) String() string { return w.method + " " + w.path }

// resource returns the kind that was written, as in "vinoes/status".
func (w write) resource() string {
	parts := strings.Split(w.path, "/")
	if i := slices.Index(parts, "namespaces"); i >= 0 {
		parts = parts[i+2:]
	} else {
		parts = parts[slices.Index(parts, "v1")+1:]
	}
	return strings.Join(slices.Delete(parts, 1, min(2, len(parts))), "/")
}

// startController leaves out leader election unless args ask for it, since a
// killed leader holds up the next for 15 seconds.
func startController(t testing.TB, args ...string) *controller {
	t.Helper()
	return startDoomedController(t, 0, args...)
}

// startDoomedController starts one that is killed when the API server has done
// that many of its writes, before it learns the outcome of the last.
func startDoomedController(t testing.TB, writes int, args ...string) *controller {
	t.Helper()
	usePlane(t)
	c := &controller{log: &harness.Output{}, probes: freeAddress(t).String(), metrics: freeAddress(t).String(), fuse: writes}
	template := get(t, &appsv1.Deployment{ObjectMeta: named("vino-controller")}).Spec.Template
	bearer, err := token(t.Context(), template.Spec.ServiceAccountName, nil)
	must(t, err)
	proxy := c.startProxy(t)
	variable, err := writeKubeconfig(t.TempDir(), &rest.Config{
		Host: proxy.URL, BearerToken: bearer,
		TLSClientConfig: rest.TLSClientConfig{CAData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})},
	})
	must(t, err)

	args = append([]string{"--leader-elect=false", "--probe-listen", c.probes, "--metrics-listen", c.metrics}, args...)
	binary := harness.Binary(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.process, err = startContainer(binary, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, variable, c.log, args...)
	must(t, err)
	t.Cleanup(func() {
		c.stop(syscall.SIGKILL)
		if strings.Contains(c.log.String(), password) {
			t.Error("the controller logged the password")
		}
		if t.Failed() {
			t.Logf("the controller printed:\n%s", routine.ReplaceAllString(c.log.String(), ""))
		}
	})
	return c
}

var routine = regexp.MustCompile(`(?m)^.*msg="Starting .*\n`)

func (c *controller) startProxy(t testing.TB) *httptest.Server {
	target, err := url.Parse(admin.Host)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(admin))
	must(t, err)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // A killed client is no news.
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusForbidden {
			t.Errorf("the controller may not %s %s", r.Request.Method, r.Request.URL.Path)
		}
		if r.Request.Method != http.MethodGet {
			c.note(write{r.Request.Method, r.Request.URL.Path, r.StatusCode})
		}
		return nil
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The client may have been killed.
		r.Body = io.NopCloser(bytes.NewReader(body))
		if holdsPassword(string(body)) && !strings.Contains(r.URL.Path, "/secrets") {
			t.Errorf("the password is in %s %s", r.Method, r.URL.Path)
		}
		proxy.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, proxy.ErrorLog
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func (c *controller) note(w write) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writes = append(c.writes, w); len(c.writes) == c.fuse {
		c.stop(syscall.SIGKILL)
	}
}

func (c *controller) written() []write {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}

// total adds up the series of a metric that have all the labels.
func total(metrics, name string, labels ...string) (sum int) {
	for line := range strings.Lines(metrics) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), "} ")
		if strings.HasPrefix(series, name+"{") && !slices.ContainsFunc(labels, func(l string) bool { return !strings.Contains(series, l) }) {
			n, _ := strconv.Atoi(value)
			sum += n
		}
	}
	return sum
}

// awaitIdle waits until the controller has been over that many hosts and then
// once more over their Vino, with nothing else to do.
func (c *controller) awaitIdle(l *lab, hosts int) {
	l.t.Helper()
	const passes = "controller_runtime_reconcile_total"
	var metrics string
	idleAfter := func(loop string, n int) {
		await(l.t, func() (err error) {
			metrics, err = fetch("http://" + c.metrics + "/metrics")
			return cmp.Or(err,
				unless(total(metrics, passes, loop) >= n, "%s has not made %d passes", loop, n),
				unless(total(metrics, "workqueue_depth")+total(metrics, "controller_runtime_active_workers") == 0, "the controller is busy"))
		})
	}
	idleAfter(`controller="host"`, hosts)
	edit(l.t, &l.Vino, func() { l.Annotations = map[string]string{"nudge": l.ResourceVersion} })
	idleAfter(`controller="vino"`, total(metrics, passes, `controller="vino"`)+1)
}
