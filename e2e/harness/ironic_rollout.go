//go:build e2e

package harness

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// WithAgents is for [StartIronic], and restores those of Metal3's options that need an agent.
const WithAgents = `[DEFAULT]
enabled_deploy_interfaces = direct,custom-agent,fake
[conductor]
automated_clean = true
sync_power_state_interval = 60`

const (
	// rolloutBatch is how many nodes are in progress at once, as baremetal-operator limits them.
	rolloutBatch     = 20
	rolloutPollEvery = 2 * time.Second
)

// Deployment says how Ironic is to deploy a system that has an agent.
type Deployment struct {
	// System is its path.
	System string
	// BMC defaults to the rollout's.
	BMC *redfishtest.Client
	// BootInterface defaults to redfish-virtual-media, and BootMode to uefi.
	BootInterface, BootMode string
	// These hold further keys.
	DriverInfo, InstanceInfo, Node JSON
	// Fails is a part of the last_error with which deploying must fail.
	Fails string

	uuid string
	macs []string
}

// Rollout takes systems through Ironic as Metal3 does. All finish a step before
// the next begins, and one that misses a step fails the test.
type Rollout struct {
	t      testing.TB
	ironic *Ironic
	nodes  []*Deployment
}

// Rollout enrolls the systems of a BMC, and makes them manageable.
func (i *Ironic) Rollout(t testing.TB, bmc redfishtest.Client, nodes ...*Deployment) *Rollout {
	t.Helper()
	r := &Rollout{t, i, nodes}
	image, err := os.ReadFile(filepath.Join(i.filesDir, "disk.raw"))
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range nodes {
		d.BMC = cmp.Or(d.BMC, &bmc)
		r.enroll(d, fmt.Sprintf("%x", sha256.Sum256(image)))
	}
	r.move("manage", JSON{"target": "manage"}, "manageable")
	return r
}

func merged(base, more JSON) JSON {
	maps.Copy(base, more)
	return base
}

func (r *Rollout) enroll(d *Deployment, checksum string) {
	for _, nic := range d.BMC.Get(d.System + "/EthernetInterfaces").Members() {
		d.macs = append(d.macs, strings.ToLower(d.BMC.Get(nic).Text("MACAddress")))
	}
	var created struct{ UUID string }
	r.ironic.Call(r.t, http.MethodPost, "/nodes", merged(JSON{
		"name": d.BMC.Get(d.System).Text("Name"), "driver": "redfish", "boot_interface": cmp.Or(d.BootInterface, "redfish-virtual-media"),
		"properties": JSON{"capabilities": "boot_mode:" + cmp.Or(d.BootMode, "uefi")},
		"instance_info": merged(JSON{
			"image_source": r.ironic.FilesURL + "/disk.raw", "image_disk_format": "raw",
			"image_os_hash_algo": "sha256", "image_os_hash_value": checksum,
		}, d.InstanceInfo),
		"driver_info": merged(JSON{
			"redfish_address": d.BMC.URL, "redfish_system_id": d.System, "redfish_verify_ca": false,
			"redfish_username": d.BMC.User, "redfish_password": d.BMC.Password,
		}, d.DriverInfo),
	}, d.Node), &created)
	d.uuid = created.UUID
	r.ironic.Call(r.t, http.MethodPost, "/ports", JSON{"node_uuid": d.uuid, "address": d.macs[0], "pxe_enabled": true}, nil)
}

// Inspect has the agents report, and compares that with what the BMC says.
func (r *Rollout) Inspect() {
	r.t.Helper()
	r.move("inspect", JSON{"target": "inspect"}, "manageable")
	for _, d := range r.nodes {
		var found struct {
			Inventory struct {
				Interfaces []struct {
					MAC string `json:"mac_address"`
				}
				Vendor struct {
					Manufacturer string
					Product      string `json:"product_name"`
				} `json:"system_vendor"`
				CPU    struct{ Count int }
				Memory struct {
					MiB float64 `json:"physical_mb"`
				}
			}
		}
		r.ironic.Call(r.t, http.MethodGet, "/nodes/"+d.uuid+"/inventory", nil, &found)
		var macs []string
		for _, nic := range found.Inventory.Interfaces {
			macs = append(macs, nic.MAC)
		}
		if !slices.Equal(macs, d.macs) {
			r.t.Errorf("the agent of %s reported the NICs %v, and the BMC %v", d.System, macs, d.macs)
		}
		d.BMC.Get(d.System).Has("ProcessorSummary/LogicalProcessorCount", strconv.Itoa(found.Inventory.CPU.Count),
			"MemorySummary/TotalSystemMemoryGiB", fmt.Sprint(found.Inventory.Memory.MiB/1024),
			"Manufacturer", found.Inventory.Vendor.Manufacturer, "Model", found.Inventory.Vendor.Product)
	}
}

// Provide cleans the nodes, and makes them available.
func (r *Rollout) Provide() {
	r.t.Helper()
	r.move("provide", JSON{"target": "provide"}, "available")
}

// ConfigDriveSecret is in the user data of each deployment.
const ConfigDriveSecret = "cloud-init-password"

// Deploy makes the nodes active. Those that are meant to fail take no further part.
func (r *Rollout) Deploy() {
	r.t.Helper()
	drive := JSON{"meta_data": JSON{"hostname": "test"}, "user_data": "#cloud-config\npassword: " + ConfigDriveSecret + "\n"}
	r.move("deploy", JSON{"target": "active", "configdrive": drive}, "active")
	r.nodes = slices.DeleteFunc(slices.Clone(r.nodes), func(d *Deployment) bool { return d.Fails != "" })
	for _, d := range r.nodes {
		system := d.BMC.Get(d.System).Has("PowerState", "On", "Boot/BootSourceOverrideTarget", "Hdd")
		manager := d.BMC.Get(system.Text("Links/ManagedBy/0/@odata.id"))
		for _, device := range d.BMC.Get(manager.Text("VirtualMedia/@odata.id")).Members() {
			d.BMC.Get(device).Has("Inserted", "false")
		}
	}
}

// Undeploy cleans the nodes again.
func (r *Rollout) Undeploy() {
	r.t.Helper()
	r.move("undeploy", JSON{"target": "deleted"}, "available")
}

// Delete removes the nodes from Ironic.
func (r *Rollout) Delete() {
	r.t.Helper()
	r.move("release", JSON{"target": "manage"}, "manageable")
	for _, d := range r.nodes {
		r.ironic.Call(r.t, http.MethodDelete, "/nodes/"+d.uuid, nil, nil)
	}
}

func (r *Rollout) move(step string, request JSON, want string) {
	r.t.Helper()
	began, waiting, moving := time.Now(), r.nodes, map[*Deployment]time.Time{}
	for len(waiting)+len(moving) > 0 {
		for ; len(waiting) > 0 && len(moving) < rolloutBatch; waiting = waiting[1:] {
			r.ironic.Call(r.t, http.MethodPut, "/nodes/"+waiting[0].uuid+"/states/provision", request, nil)
			moving[waiting[0]] = time.Now()
		}
		time.Sleep(rolloutPollEvery)
		states := r.states()
		for d, since := range moving {
			s := states[d.uuid]
			if s.Reservation == "" && (s.TargetProvision == "" || strings.HasSuffix(s.Provision, "failed")) {
				delete(moving, d)
				r.check(step, d, s, want)
			} else if time.Since(since) > Patience {
				r.t.Fatalf("%s timed out for %s: %+v", step, d.System, s)
			}
		}
	}
	r.t.Logf("%s: %d nodes in %.0f s", step, len(r.nodes), time.Since(began).Seconds())
	if r.t.Failed() {
		r.t.FailNow()
	}
}

func (r *Rollout) check(step string, d *Deployment, s NodeState, want string) {
	r.t.Helper()
	cause := ""
	if want == "active" && d.Fails != "" {
		want, cause = "deploy failed", d.Fails
	}
	if s.Provision != want || !strings.Contains(s.LastError, cause) {
		r.t.Errorf("after %s, %s is %+v; want %s %s", step, d.System, s, want, cause)
	}
}

// states makes one listing serve all nodes, since asking for each would keep Ironic busy.
func (r *Rollout) states() map[string]NodeState {
	var listing struct {
		Nodes []struct {
			UUID string
			NodeState
		}
	}
	r.ironic.Call(r.t, http.MethodGet, "/nodes?fields=uuid,provision_state,target_provision_state,reservation,last_error", nil, &listing)
	states := map[string]NodeState{}
	for _, n := range listing.Nodes {
		states[n.UUID] = n.NodeState
	}
	return states
}
