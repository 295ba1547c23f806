package ramdisk

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// apiVersion is the first that takes an agent's certificate.
	apiVersion = "1.68"
	// agentVersion is that of the ironic-python-agent whose protocol this is.
	agentVersion = "10.2.0"
	// minToken tells a token from the asterisks that Ironic shows in its place.
	minToken = 32
	// patientOffers is how often an image made for inspection offers its inventory
	// before it asks whether Ironic wants one at all.
	patientOffers = 3
	maxTimeout    = 24 * time.Hour
)

// session is how far an agent has come with Ironic.
type session struct {
	offers int
	// inventory is the body of each offer.
	inventory []byte
	// node is Ironic's UUID for the machine, and callback is set once a lookup has confirmed it.
	node     string
	callback *callback
	// failures picks among several URLs: each failure moves on to the next.
	failures int
	mute     bool
	// reported is the last failure on the console, which is not repeated.
	reported string
}

// contact is what a lookup has established.
type contact struct {
	Node string `json:"node"`
	// LocalHost is the address from which Ironic was reached.
	LocalHost string `json:"localHost"`
	// Timeout is how long Ironic waits for a heartbeat.
	Timeout time.Duration `json:"timeout"`
}

func (s *session) pick(urls string) string {
	list := urlList(urls)
	if len(list) == 0 {
		return ""
	}
	return list[s.failures%len(list)]
}

// callIronic offers the inventory, looks the node up and beats, as far as each is due.
func (a *agent) callIronic(s settings) nextTurn {
	api, inspection := a.session.pick(s.API), a.session.pick(s.Inspection)
	if inspection != "" {
		err := a.offerInventory(inspection, s)
		switch {
		case errors.Is(err, errHung):
			a.giveUp(fmt.Errorf("inspection: %w", err))
			return nil
		case err == nil:
			a.say("Ironic took the inventory.")
			a.endInspection()
			return (*pace).soon // Ironic now locks the node to process it.
		}
		a.report("Inspection", err)
		// A pre-built image cannot know whether it was booted for inspection.
		if !s.Prebuilt && a.session.offers < patientOffers || api == "" {
			return (*pace).missed
		}
	}
	if a.session.callback == nil || inspection != "" {
		inspecting, err := a.lookUp(api, s)
		if err != nil {
			a.report("Lookup", err)
			return (*pace).missed
		}
		if inspection != "" && inspecting {
			// The mark may be left from an inspection that failed, so Ironic must hear of the agent.
			a.beat(api)
			return (*pace).missed
		}
		a.endInspection()
		a.mu.Lock()
		a.pace.pause = 0
		a.mu.Unlock()
	}
	// A lookup that Ironic answers mostly finds the node unlocked, so the first beat does not wait.
	return a.beat(api)
}

func (a *agent) endInspection() {
	a.session.inventory = nil
	a.update(func() { a.settings.Inspection, a.pace.misses = "", 0 })
	if s := a.currentSettings(); !s.found() {
		a.stop() // Without fast track, Ironic has no more use for this boot.
	}
}

func (a *agent) currentSettings() settings {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.settings
}

// report puts a failed call on the console.
func (a *agent) report(what string, err error) {
	a.session.failures++
	if line := fmt.Sprintf("%s: %v. Trying again.", what, err); line != a.session.reported {
		a.session.reported = line
		a.say("%s", line)
	}
}

func (a *agent) offerInventory(url string, s settings) error {
	if a.session.offers++; a.session.inventory == nil {
		report := inspectionReport{Inventory: a.inventory(s.BootMAC), Logs: emptyLogs()}
		if err := a.suffer(StageInspection, ""); errors.Is(err, errHung) {
			return err
		} else if err != nil {
			report.Error = new(err.Error())
		}
		a.session.inventory, _ = json.Marshal(report) // It holds only texts and numbers.
	}
	body, _, err := a.send(request{method: http.MethodPost, url: url, body: a.session.inventory, summary: "inventory", trust: s.trust})
	var answer struct{ UUID string }
	if err == nil && json.Unmarshal(body, &answer) == nil {
		a.session.node = clip(answer.UUID)
	}
	return err
}

type lookupAnswer struct {
	Node struct {
		UUID string
		Info struct {
			// Inspecting is there during an inspection, whatever its value.
			Inspecting *bool `json:"inspector_manage_boot"`
		} `json:"driver_internal_info"`
	}
	Config struct {
		Token   string  `json:"agent_token"`
		Timeout float64 `json:"heartbeat_timeout"`
	}
}

// lookUp finds the machine's node and its token, and opens the way for commands.
func (a *agent) lookUp(api string, s settings) (inspecting bool, _ error) {
	var macs []string
	for _, nic := range a.guest.Hardware().NICs {
		macs = append(macs, nic.MAC)
	}
	query := url.Values{"addresses": {strings.Join(macs, ",")}}
	if a.session.node != "" {
		query.Set("node_uuid", a.session.node)
	}
	var localHost string
	body, _, err := a.send(request{
		method: http.MethodGet, url: endpoint(api, "lookup?"+query.Encode()), versioned: true,
		summary: "lookup", trust: s.trust, localHost: &localHost,
	})
	if err != nil {
		return false, err
	}
	var answer lookupAnswer
	if json.Unmarshal(body, &answer) != nil || answer.Node.UUID == "" {
		return false, errors.New("the answer names no node")
	}
	if len(answer.Config.Token) >= minToken {
		s.Token = answer.Config.Token
	} else if s.Token == "" {
		return false, errors.New("the node's token went to an earlier boot")
	}
	c := contact{clip(answer.Node.UUID), localHost, time.Duration(min(answer.Config.Timeout, maxTimeout.Seconds()) * float64(time.Second))}
	a.update(func() {
		if a.contact.Node != c.Node {
			a.say("Ironic knows this machine as node %s.", c.Node)
		}
		a.settings.Token, a.contact = s.Token, c
	})
	return answer.Node.Info.Inspecting != nil, a.takeCommands(c)
}

func (a *agent) takeCommands(c contact) (err error) {
	a.mu.Lock()
	a.pace.longest = c.Timeout / 3
	a.mu.Unlock()
	a.session.node = c.Node
	a.session.callback, err = a.service.listen(c.LocalHost)
	a.listens.Store(err == nil)
	return err
}

type heartbeat struct {
	CallbackURL string `json:"callback_url"`
	Token       string `json:"agent_token"`
	Version     string `json:"agent_version"`
	Certificate string `json:"agent_verify_ca"`
}

func (a *agent) beat(api string) nextTurn {
	if a.session.mute {
		return nil
	}
	err := a.suffer(StageHeartbeat, "")
	if errors.Is(err, errHung) {
		a.session.mute = true
		a.say("Heartbeats have stopped.")
		return nil
	}
	var status int
	if err == nil {
		s, to := a.currentSettings(), a.session.callback
		body, _ := json.Marshal(heartbeat{to.url + agentsPath + a.guest.UUID, s.Token, agentVersion, to.certificate}) // It holds only texts.
		_, status, err = a.send(request{
			method: http.MethodPost, url: endpoint(api, "heartbeat/"+url.PathEscape(a.session.node)), versioned: true,
			body: body, summary: "heartbeat", routine: true, trust: s.trust,
		})
	}
	if err != nil {
		a.report("Heartbeat", err)
	}
	if status == http.StatusConflict { // Newer Ironics say when they drop a first beat, which they then wait for.
		return (*pace).missed
	}
	return func(p *pace) time.Duration { return p.beaten(err == nil) }
}
