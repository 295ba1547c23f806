// Package ironictest is a small stand-in for Ironic, for tests and benchmarks of
// the ramdisk. It answers an agent's calls, and lets its user send the commands.
package ironictest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/google/uuid"
)

// Ironic serves the agents' API below /v1.
type Ironic struct {
	*httptest.Server
	// Files takes further routes, for images and scripts.
	Files *http.ServeMux

	mu sync.Mutex
	// nodes are by MAC address and by UUID.
	nodes   map[string]*Node
	clients map[string]*http.Client
}

// New returns a stand-in whose Start or StartTLS has yet to be called.
func New() *Ironic {
	i := &Ironic{Files: http.NewServeMux(), nodes: map[string]*Node{}, clients: map[string]*http.Client{}}
	i.Files.HandleFunc("POST /v1/continue_inspection", i.inspection)
	i.Files.HandleFunc("GET /v1/lookup", i.lookup)
	i.Files.HandleFunc("POST /v1/heartbeat/{node}", i.heartbeat)
	i.Files.HandleFunc("GET /boot/{node}", func(w http.ResponseWriter, r *http.Request) {
		if n := i.find(r.PathValue("node")); n != nil {
			_, _ = w.Write(ISO(n.Words())) // The BMC reports a download that broke.
		}
	})
	i.Server = httptest.NewUnstartedServer(i.Files)
	return i
}

// Close also ends the connections to agents.
func (i *Ironic) Close() {
	i.Server.Close()
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, client := range i.clients {
		client.CloseIdleConnections()
	}
}

// ISO returns an image with kernel parameters where Ironic's have them.
func ISO(words string) []byte {
	const sector = 2048
	image := make([]byte, 3*sector)
	copy(image[sector:], "set default=0\n\nmenuentry \"boot_partition\" {\nlinux /vmlinuz "+words+" --\ninitrd /initrd\n}\n")
	return image
}

// Enroll adds the node that has a MAC address.
func (i *Ironic) Enroll(mac string) *Node {
	n := &Node{UUID: uuid.NewString(), Token: rand.Text() + rand.Text(), ironic: i, changed: make(chan struct{})}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.nodes[mac], i.nodes[n.UUID] = n, n
	return n
}

func (i *Ironic) find(keys ...string) *Node {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, key := range keys {
		if n := i.nodes[key]; n != nil {
			return n
		}
	}
	return nil
}

func (i *Ironic) inspection(w http.ResponseWriter, r *http.Request) {
	var report json.RawMessage
	var found struct {
		Inventory struct {
			Interfaces []struct {
				MAC string `json:"mac_address"`
			}
		}
	}
	if json.NewDecoder(r.Body).Decode(&report) != nil || json.Unmarshal(report, &found) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	var macs []string
	for _, nic := range found.Inventory.Interfaces {
		macs = append(macs, nic.MAC)
	}
	i.answer(w, i.find(macs...), func(n *Node, s *State) (int, string) {
		if s.Offers++; !s.Inspecting || s.Locked {
			return http.StatusNotFound, ""
		}
		s.Inspecting, s.Report = false, report
		return http.StatusAccepted, fmt.Sprintf(`{"uuid": %q}`, n.UUID)
	})
}

func (i *Ironic) lookup(w http.ResponseWriter, r *http.Request) {
	i.answer(w, i.find(strings.Split(r.FormValue("addresses"), ",")...), func(n *Node, s *State) (int, string) {
		if s.Lookups++; s.Locked {
			return http.StatusConflict, ""
		}
		token, info := n.Token, ""
		if s.TokenGiven {
			token = "******"
		}
		if s.TokenGiven = true; s.Inspecting {
			info = `"inspector_manage_boot": false`
		}
		return http.StatusOK, fmt.Sprintf(`{"node": {"uuid": %q, "driver_internal_info": {%s}},
			"config": {"agent_token": %q, "heartbeat_timeout": %v}}`, n.UUID, info, token, s.timeout())
	})
}

func (i *Ironic) heartbeat(w http.ResponseWriter, r *http.Request) {
	var beat struct {
		URL         string `json:"callback_url"`
		Token       string `json:"agent_token"`
		Version     string `json:"agent_version"`
		Certificate string `json:"agent_verify_ca"`
	}
	err := json.NewDecoder(r.Body).Decode(&beat)
	i.answer(w, i.find(r.PathValue("node")), func(n *Node, s *State) (int, string) {
		changed := s.AgentURL != "" && (s.AgentURL != beat.URL || s.certificate != beat.Certificate)
		if err != nil || changed || beat.Token != n.Token || beat.Version == "" || !strings.HasPrefix(beat.URL, "https://") ||
			r.Header.Get("X-OpenStack-Ironic-API-Version") != "1.68" {
			s.Refused++
			return http.StatusBadRequest, ""
		}
		if s.Busy {
			s.Refused++
			return http.StatusConflict, ""
		}
		s.Beats++
		s.AgentURL, s.certificate = beat.URL, beat.Certificate
		return http.StatusAccepted, ""
	})
}

func (*Ironic) answer(w http.ResponseWriter, n *Node, decide func(*Node, *State) (status int, body string)) {
	status, body := http.StatusNotFound, ""
	if n != nil {
		n.Change(func(s *State) { status, body = decide(n, s) })
	}
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}
