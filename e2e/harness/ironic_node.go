//go:build e2e

package harness

import (
	"cmp"
	"maps"
	"net/http"
	"strings"
	"testing"
)

// JSON is an object in a request to Ironic.
type JSON = map[string]any

// NodeSpec tells Ironic how to reach a system.
type NodeSpec struct {
	// URL is the BMC's scheme, host and port, and System the system's path.
	URL, System    string
	User, Password string
	// DriverInfo holds further keys, such as redfish_auth_type.
	DriverInfo JSON
	// ForCleaning lets clean steps run without an agent. Such a node cannot be deployed.
	ForCleaning bool
}

// Node is a system that is enrolled in Ironic. Its methods fail the test on any error.
type Node struct {
	t      testing.TB
	ironic *Ironic
	path   string
}

// NodeState is what Ironic knows of a node.
type NodeState struct {
	Provision       string `json:"provision_state"`
	TargetProvision string `json:"target_provision_state"`
	Power           string `json:"power_state"`
	TargetPower     string `json:"target_power_state"`
	BootMode        string `json:"boot_mode"`
	SecureBoot      bool   `json:"secure_boot"`
	LastError       string `json:"last_error"`
	Reservation     string `json:"reservation"`
}

// Enroll adds a node with virtual media and the ramdisk deploy, and makes it manageable.
func (i *Ironic) Enroll(t testing.TB, spec NodeSpec) *Node {
	t.Helper()
	info := JSON{
		"redfish_address": spec.URL, "redfish_system_id": spec.System,
		"redfish_username": cmp.Or(spec.User, "admin"), "redfish_password": cmp.Or(spec.Password, "any"),
	}
	maps.Copy(info, spec.DriverInfo)
	node := JSON{"driver": "redfish", "boot_interface": "redfish-virtual-media", "deploy_interface": "ramdisk", "driver_info": info}
	if spec.ForCleaning {
		// Only this hardware type may mix fake interfaces with real ones.
		node["driver"], node["boot_interface"], node["deploy_interface"] = "fake-hardware", "fake", "fake"
	}
	for _, kind := range []string{"bios", "firmware", "inspect", "management", "power", "raid", "vendor"} {
		node[kind+"_interface"] = "redfish"
	}
	return i.EnrollAs(t, node)
}

// EnrollAs adds a node with any driver, and makes it manageable.
func (i *Ironic) EnrollAs(t testing.TB, node JSON) *Node {
	t.Helper()
	var created struct{ UUID string }
	i.Call(t, http.MethodPost, "/nodes", node, &created)
	n := &Node{t, i, "/nodes/" + created.UUID}
	n.Provision("manage", "manageable")
	return n
}

// Call is [Ironic.Call] for a path below the node's.
func (n *Node) Call(method, path string, body, result any) {
	n.t.Helper()
	n.ironic.Call(n.t, method, n.path+path, body, result)
}

// Await waits until Ironic has released the node in a state that ok accepts, or in one of failure.
func (n *Node) Await(what string, ok func(NodeState) bool) (state NodeState) {
	n.t.Helper()
	n.ironic.await(n.t, what, func() bool {
		state = NodeState{}
		n.Call(http.MethodGet, "", nil, &state)
		return state.Reservation == "" && state.TargetPower == "" && (ok(state) || strings.HasSuffix(state.Provision, "failed"))
	})
	return state
}

// Settle waits until Ironic has finished what it was asked to do, well or badly.
func (n *Node) Settle() NodeState {
	n.t.Helper()
	return n.Await("the node to settle", func(s NodeState) bool { return s.TargetProvision == "" })
}

// Request asks for a state of a kind, such as "power" or "boot_mode", and returns the outcome.
func (n *Node) Request(kind string, target any) NodeState {
	n.t.Helper()
	n.Call(http.MethodPut, "/states/"+kind, JSON{"target": target}, nil)
	return n.Settle()
}

// Provision sends a verb such as "provide", which must lead to the wanted state.
func (n *Node) Provision(verb, want string) NodeState {
	n.t.Helper()
	state := n.Request("provision", verb)
	if state.Provision != want {
		n.t.Fatalf("after %q the node is %+v, want %s", verb, state, want)
	}
	return state
}

// Power sends a target such as "rebooting", which must lead to the wanted state.
func (n *Node) Power(target, want string) {
	n.t.Helper()
	if state := n.Request("power", target); state.Power != want || state.LastError != "" {
		n.t.Fatalf("after %q the node is %+v, want %s", target, state, want)
	}
}

// Deploy provides a manageable node, and boots the ISO at a URL in the mode "bios" or "uefi".
func (n *Node) Deploy(isoURL, bootMode string) {
	n.t.Helper()
	n.Provision("provide", "available")
	n.Call(http.MethodPatch, "", []JSON{
		{"op": "add", "path": "/instance_info/boot_iso", "value": isoURL},
		{"op": "add", "path": "/properties/capabilities", "value": "boot_mode:" + bootMode},
	}, nil)
	n.Provision("active", "active")
}

// Undeploy makes a deployed node available, and off.
func (n *Node) Undeploy() {
	n.t.Helper()
	if state := n.Provision("deleted", "available"); state.Power != "power off" {
		n.t.Fatalf("the undeployed node is %+v", state)
	}
}

// Exercise takes a manageable node through power, boot devices, boot modes and
// inspection, and leaves it off and in the BIOS mode.
func (n *Node) Exercise() {
	n.t.Helper()
	n.Power("power on", "power on")
	n.Power("rebooting", "power on")
	n.Power("power off", "power off")

	type bootDevice struct {
		Device     string `json:"boot_device"`
		Persistent bool   `json:"persistent"`
	}
	for _, want := range []bootDevice{{"pxe", false}, {"disk", true}} {
		var got bootDevice
		n.Call(http.MethodPut, "/management/boot_device", want, nil)
		if n.Call(http.MethodGet, "/management/boot_device", nil, &got); got != want {
			n.t.Fatalf("the boot device reads %+v, want %+v", got, want)
		}
	}
	for _, mode := range []string{"uefi", "bios"} {
		if state := n.Request("boot_mode", mode); state.BootMode != mode {
			n.t.Fatalf("the node is %+v, want the boot mode %s", state, mode)
		}
	}

	n.Provision("inspect", "manageable")
	var found struct{ Ports []struct{ Address string } }
	if n.Call(http.MethodGet, "/ports", nil, &found); len(found.Ports) == 0 {
		n.t.Fatal("inspection found no ports")
	}
}
