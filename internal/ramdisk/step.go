package ramdisk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/egress"
)

// phase is what Ironic runs a step for.
type phase string

const (
	phaseClean   phase = "clean"
	phaseDeploy  phase = "deploy"
	phaseService phase = "service"
)

// step is how Ironic and an agent name a piece of work. Priority zero runs only on request.
type step struct {
	Interface       string `json:"interface"`
	Step            string `json:"step"`
	Priority        int    `json:"priority"`
	RebootRequested bool   `json:"reboot_requested"`
	Abortable       bool   `json:"abortable"`
}

type stepArgs struct {
	Image imageInfo       `json:"image_info"`
	RAID  json.RawMessage `json:"raid_config"`
	// Container is the URL of a bootable container.
	Container string `json:"image_source"`
}

// node is what steps need of Ironic's record of the machine.
type node struct {
	Instance struct {
		RootDevice hints `json:"root_device"`
	} `json:"instance_info"`
	Properties struct {
		RootDevice hints `json:"root_device"`
	} `json:"properties"`
	TargetRAID json.RawMessage `json:"target_raid_config"`
	RAID       raidConfig      `json:"raid_config"`
}

type offeredStep struct {
	phase phase
	step
	run func(*agent, order) (result any, _ error)
}

func offered(p phase, iface, name string, priority int, run func(*agent, order) (any, error)) offeredStep {
	return offeredStep{p, step{Interface: iface, Step: name, Priority: priority, Abortable: true}, run}
}

var builtInSteps = []offeredStep{
	offered(phaseClean, "deploy", "erase_devices_metadata", 99, (*agent).erase),
	offered(phaseClean, "deploy", "erase_devices", 10, (*agent).erase),
	offered(phaseClean, "deploy", "erase_devices_express", 0, (*agent).erase),
	offered(phaseClean, "raid", "delete_configuration", 0, func(*agent, order) (any, error) { return nil, nil }),
	offered(phaseClean, "raid", "create_configuration", 0, func(_ *agent, o order) (any, error) { return raidResult(o.Params.Node.TargetRAID) }),
	offered(phaseDeploy, "raid", "apply_configuration", 0, func(_ *agent, o order) (any, error) { return raidResult(o.Params.Step.Args.RAID) }),
	offered(phaseDeploy, "deploy", "erase_devices_metadata", 0, (*agent).erase),
	offered(phaseDeploy, "deploy", "write_image", 0, (*agent).writeImage),
	offered(phaseDeploy, "deploy", "execute_bootc_install", 0, (*agent).installUnread),
}

func (opts *Options) steps() []offeredStep {
	all := slices.Clone(builtInSteps)
	for _, name := range opts.DeploySteps {
		if !slices.ContainsFunc(all, func(o offeredStep) bool { return o.phase == phaseDeploy && o.Step == name }) {
			all = append(all, offered(phaseDeploy, "deploy", name, 0, (*agent).installUnread))
		}
	}
	return all
}

// StepNames lists the steps that agents offer.
func (opts *Options) StepNames() (names []string) {
	for _, o := range opts.steps() {
		names = append(names, o.Step)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// offers has the result of asking for each phase's steps, which all agents share.
func (opts *Options) offers() map[phase]json.RawMessage {
	const manager = "SimulatedHardwareManager"
	steps := map[phase][]step{phaseClean: {}, phaseDeploy: {}, phaseService: {}}
	for _, o := range opts.steps() {
		steps[o.phase] = append(steps[o.phase], o.step)
	}
	offers := map[phase]json.RawMessage{}
	for p, list := range steps {
		offers[p], _ = json.Marshal(map[string]any{ // It holds only texts and numbers.
			string(p) + "_steps": map[string][]step{manager: list}, "hardware_manager_version": map[string]string{manager: "1"},
		})
	}
	return offers
}

func (a *agent) doStep(p phase, o order) (any, error) {
	for _, offer := range a.service.opts.steps() {
		if offer.phase == p && offer.Step == o.Params.Step.Step {
			return offer.run(a, o)
		}
	}
	return nil, fmt.Errorf("this ramdisk has no %s step %.80q", p, o.Params.Step.Step)
}

func (a *agent) erase(order) (any, error) {
	for _, disk := range a.guest.Hardware().Disks {
		a.guest.WriteDisk(disk.ID, "")
	}
	return nil, nil
}

// installUnread installs a system that it has no way to check.
func (a *agent) installUnread(o order) (any, error) {
	root, err := a.rootDevice(o.Params.Node)
	if err == nil {
		a.install(root, cmp.Or(egress.Redact(o.Params.Step.Args.Container), "the system of "+o.Params.Step.Step))
	}
	return nil, err
}

func (a *agent) install(root blockDevice, name string) {
	a.guest.WriteDisk(root.id, clip(name))
	a.say("Wrote %s to %s.", name, root.Name)
}

// raidConfig is a layout of RAID. Only Ironic keeps it.
type raidConfig struct {
	Disks []logicalDisk `json:"logical_disks"`
}

type logicalDisk struct {
	Controller string `json:"controller"`
	// Size is a number of GiB, or "MAX".
	Size any `json:"size_gb"`
}

// raidResult reports a layout as built.
func raidResult(layout json.RawMessage) (any, error) {
	const maxBytes = 64 << 10
	var config raidConfig
	if len(layout) > maxBytes || json.Unmarshal(layout, &config) != nil || len(config.Disks) == 0 {
		return nil, errors.New("the RAID configuration lists no logical disks, or too many")
	}
	return layout, nil
}
