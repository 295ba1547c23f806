package agent_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// apiServer serves the VinoHost "a", and fails the test on any request that an
// agent has no right to make.
type apiServer struct {
	config  *rest.Config
	down    atomic.Bool
	refused atomic.Int32

	mu       sync.Mutex
	versions []v1.VinoHost
}

func startAPIServer(t *testing.T) *apiServer {
	const hosts = "/apis/airship.airshipit.org/v1/namespaces/vino-system/vinohosts"
	s, mux := &apiServer{}, http.NewServeMux()
	mux.HandleFunc("GET "+hosts, s.watch)
	mux.HandleFunc("GET "+hosts+"/a", s.get)
	mux.HandleFunc("PATCH "+hosts+"/a/status", s.patch)
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the agent asked for %s %s", r.Method, r.URL) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "application/json"); s.down.Load() {
			s.refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.config = &rest.Config{Host: server.URL, QPS: -1}
	return s
}

func (s *apiServer) history() []v1.VinoHost {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.versions)
}

func (s *apiServer) latest() v1.VinoHost {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last()
}

func (s *apiServer) last() v1.VinoHost {
	if len(s.versions) == 0 {
		return v1.VinoHost{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: "VinoHost"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "vino-system", Name: "a"},
		}
	}
	return s.versions[len(s.versions)-1]
}

func (s *apiServer) store(host v1.VinoHost) {
	host.ResourceVersion = fmt.Sprint(len(s.versions) + 1)
	s.versions = append(s.versions, host)
}

// specify is the controller's write.
func (s *apiServer) specify(spec v1.VinoHostSpec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	host := s.last()
	host.Spec, host.Generation = spec, host.Generation+1
	s.store(host)
}

func (s *apiServer) get(w http.ResponseWriter, _ *http.Request) {
	if host := s.latest(); host.Generation > 0 {
		_ = json.NewEncoder(w).Encode(host)
	} else {
		w.WriteHeader(http.StatusNotFound)
	}
}

func (s *apiServer) patch(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Whatever fails here leaves the wrong version.
	var host v1.VinoHost
	patch, _ := io.ReadAll(r.Body)
	old, _ := json.Marshal(s.last())
	merged, _ := jsonpatch.MergePatch(old, patch)
	if _ = json.Unmarshal(merged, &host); host.ResourceVersion != s.last().ResourceVersion {
		w.WriteHeader(http.StatusConflict)
		return
	}
	s.store(host)
	_ = json.NewEncoder(w).Encode(s.last())
}

// watch answers a streaming list: it starts empty, and then has every version.
func (s *apiServer) watch(w http.ResponseWriter, r *http.Request) {
	send := func(kind string, host v1.VinoHost) {
		_ = json.NewEncoder(w).Encode(struct {
			Type   string      `json:"type"`
			Object v1.VinoHost `json:"object"`
		}{kind, host})
		w.(http.Flusher).Flush()
	}
	end := metav1.ObjectMeta{ResourceVersion: "0", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}
	send("BOOKMARK", v1.VinoHost{TypeMeta: s.latest().TypeMeta, ObjectMeta: end})
	for sent := 0; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
		for _, host := range s.history()[sent:] {
			send("MODIFIED", host)
			sent++
		}
	}
}

func loopback(t *testing.T) string {
	links, err := net.Interfaces()
	i := slices.IndexFunc(links, func(link net.Interface) bool { return link.Flags&net.FlagLoopback != 0 })
	if i < 0 {
		t.Fatalf("there is no loopback interface: %v", err)
	}
	return links[i].Name
}
