package ironictest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
)

// workers is how many commands are sent at once, as a conductor has a pool for them.
const workers = 50

// JSON is an object in a command.
type JSON = map[string]any

// Node is a machine that Ironic knows.
type Node struct {
	UUID, Token string

	ironic  *Ironic
	mu      sync.Mutex
	state   State
	changed chan struct{}
}

// State is what Ironic wants of a node, and what it has heard from it.
type State struct {
	// Inspecting waits for an inventory, and Locked refuses it and any lookup.
	Inspecting, Locked bool
	// Busy refuses heartbeats with 409, as newer Ironics do with a first one while the node is locked.
	Busy bool
	// TokenGiven hides the token from lookups.
	TokenGiven bool
	// Timeout is that of heartbeats, in seconds. The default is 300.
	Timeout float64

	// These count calls. Refused counts the heartbeats that Beats does not.
	Offers, Lookups, Beats, Refused int
	// Report is the body of the inventory that was taken.
	Report      json.RawMessage
	AgentURL    string
	certificate string
}

func (s *State) timeout() float64 { return cmp.Or(s.Timeout, 300) }

// Change edits the node's state.
func (n *Node) Change(edit func(*State)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit(&n.state)
	close(n.changed)
	n.changed = make(chan struct{})
}

// State returns the node's state now.
func (n *Node) State() State {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.state
}

// Await waits for a state that ok accepts.
func (n *Node) Await(ctx context.Context, ok func(State) bool) error {
	for {
		n.mu.Lock()
		state, changed := n.state, n.changed
		n.mu.Unlock()
		if ok(state) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting for the agent: %w; the node is %+v", ctx.Err(), state)
		}
	}
}

// AwaitBeat waits for the next heartbeat.
func (n *Node) AwaitBeat(ctx context.Context) error {
	before := n.State().Beats
	return n.Await(ctx, func(s State) bool { return s.Beats > before })
}

// Words are the kernel parameters of the node's boot image, which hands out its token.
func (n *Node) Words() string {
	words := fmt.Sprintf("nofb ipa-insecure=1 ipa-api-url=%s ipa-agent-token=%s", n.ironic.URL, n.Token)
	n.Change(func(s *State) {
		if s.TokenGiven = true; s.Inspecting {
			words += " ipa-inspection-callback-url=" + n.ironic.URL + "/v1/continue_inspection"
		}
	})
	return words
}

// ISOURL serves an image with the node's [Node.Words].
func (n *Node) ISOURL() string { return n.ironic.URL + "/boot/" + n.UUID }

// Record is an agent's account of a command.
type Record struct {
	Name   string          `json:"command_name"`
	Status string          `json:"command_status"`
	Result json.RawMessage `json:"command_result"`
	Error  struct {
		Details string
	} `json:"command_error"`
}

// Send makes any request of the agent's /v1/commands/, trusting only the certificate of its heartbeats.
func (n *Node) Send(ctx context.Context, method string, query url.Values, body io.Reader) (status int, answer []byte, _ error) {
	state := n.State()
	req, err := http.NewRequestWithContext(ctx, method, state.AgentURL+"/v1/commands/?"+query.Encode(), body)
	if err != nil {
		return 0, nil, err
	}
	resp, err := n.ironic.client(state.certificate).Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(resp.Body)
	return resp.StatusCode, answer, err
}

func (i *Ironic) client(certificate string) *http.Client {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.clients[certificate] == nil {
		config := &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AppendCertsFromPEM([]byte(certificate))
		i.clients[certificate] = &http.Client{Transport: &http.Transport{TLSClientConfig: config, MaxConnsPerHost: workers, MaxIdleConnsPerHost: workers}}
	}
	return i.clients[certificate]
}

func (n *Node) call(ctx context.Context, method string, wait bool, body io.Reader, into any) error {
	status, answer, err := n.Send(ctx, method, url.Values{"agent_token": {n.Token}, "wait": {fmt.Sprint(wait)}}, body)
	if err != nil {
		return err
	} else if status != http.StatusOK {
		return fmt.Errorf("the agent answered %d: %s", status, answer)
	}
	return json.Unmarshal(answer, into)
}

// Command posts a command.
func (n *Node) Command(ctx context.Context, name string, params JSON, wait bool) (record Record, _ error) {
	body, err := json.Marshal(JSON{"name": name, "params": params})
	if err == nil {
		err = n.call(ctx, http.MethodPost, wait, bytes.NewReader(body), &record)
	}
	return record, err
}

// Commands returns the records of this boot.
func (n *Node) Commands(ctx context.Context) ([]Record, error) {
	var list struct{ Commands []Record }
	err := n.call(ctx, http.MethodGet, false, nil, &list)
	return list.Commands, err
}

// Step is a step to run, and Ironic's record of the node at that time.
type Step struct {
	// Phase is "clean" or "deploy".
	Phase, Name string
	Args, Node  JSON
}

// Begin posts a step.
func (n *Node) Begin(ctx context.Context, s Step) error {
	params := JSON{"step": JSON{"interface": "deploy", "step": s.Name, "args": s.Args}, "node": s.Node}
	_, err := n.Command(ctx, fmt.Sprintf("%[1]s.execute_%[1]s_step", s.Phase), params, false)
	return err
}

// Run posts a step and, like Ironic, looks for its result only after a heartbeat.
// If the step fails, the error has its details.
func (n *Node) Run(ctx context.Context, s Step) error {
	seen := n.State().Beats
	for err := n.Begin(ctx, s); ; {
		if err == nil {
			err = n.Await(ctx, func(s State) bool { return s.Beats > seen })
		}
		if err != nil {
			return err
		}
		seen = n.State().Beats
		records, err := n.Commands(ctx)
		if err != nil || len(records) == 0 {
			return cmp.Or(err, errors.New("the agent has forgotten the step"))
		}
		if last := records[len(records)-1]; last.Status != "RUNNING" {
			return s.outcome(last)
		}
	}
}

func (s Step) outcome(r Record) error {
	if r.Status != "SUCCEEDED" {
		return errors.New(r.Error.Details)
	}
	var result map[string]struct{ Step string }
	if _ = json.Unmarshal(r.Result, &result); result[s.Phase+"_step"].Step != s.Name { // Other keys may hold anything.
		return fmt.Errorf("the result %s does not name the step %s", r.Result, s.Name)
	}
	return nil
}

// WriteImage is the step that deploys an image with a SHA-256 checksum.
func WriteImage(imageURL, checksum string) Step {
	return Step{Phase: "deploy", Name: "write_image", Args: JSON{
		"image_info": JSON{"urls": []string{imageURL}, "os_hash_algo": "sha256", "os_hash_value": checksum},
	}}
}

// Deploy cleans the machine, runs a step that writes an image, and has the agent power off.
func (n *Node) Deploy(ctx context.Context, write Step) error {
	if err := n.Await(ctx, func(s State) bool { return s.Beats > 0 }); err != nil {
		return err
	}
	for _, s := range []Step{{Phase: "clean", Name: "erase_devices_metadata"}, write} {
		if _, err := n.Command(ctx, fmt.Sprintf("%[1]s.get_%[1]s_steps", s.Phase), nil, true); err != nil {
			return err
		}
		if err := n.Run(ctx, s); err != nil {
			return err
		}
	}
	for _, name := range []string{"standby.get_partition_uuids", "image.install_bootloader", "log.collect_system_logs", "standby.power_off"} {
		if r, err := n.Command(ctx, name, nil, true); err != nil || r.Status != "SUCCEEDED" {
			return cmp.Or(err, fmt.Errorf("%s: %+v", name, r))
		}
	}
	return nil
}
