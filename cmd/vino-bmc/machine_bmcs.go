package main

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/internal/textfile"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// serveMachineBMCs gives a Vino's machines their endpoints and accounts.
// Without a key they get nothing that needs a password.
func serveMachineBMCs(b *bmc.BMC, bmcs []v1.MachineBMC, key plan.Key) error {
	var assignments []bmc.Assignment
	var accounts []auth.Credential
	for _, own := range bmcs {
		if own.Account && key != "" {
			accounts = append(accounts, key.Redfish(own))
		}
		address, _ := netip.ParsePrefix(own.Address) // One with a port has none.
		a := bmc.Assignment{
			UUID: own.UUID, Name: own.Machine, At: ipam.Endpoint{Addr: address.Addr(), Port: own.Port}, Subnet: address.Masked(), Profile: own.Profile,
		}
		if own.IPMI && key != "" {
			login := key.IPMI(own)
			a.IPMI = ipmi.Account{User: login.Name, Password: login.Password}
		}
		if a.At != (ipam.Endpoint{}) {
			assignments = append(assignments, a)
		}
	}
	b.Assign(assignments)
	return b.SetMachineCredentials(accounts)
}

// agentBMCs serves what the agent has read from its VinoHost, with the key of a mounted Secret.
type agentBMCs struct {
	bmc     *bmc.BMC
	keyFile string

	mu   sync.Mutex
	bmcs []v1.MachineBMC
	key  plan.Key
}

// maxReportedBMCs keeps a host's status small when none of its endpoints can be served.
const maxReportedBMCs = 10

// serve is the agent's ServeBMCs.
func (a *agentBMCs) serve(bmcs []v1.MachineBMC) (problems []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.bmcs, a.key = bmcs, a.readKey()
	if err := serveMachineBMCs(a.bmc, bmcs, a.key); err != nil {
		problems = append(problems, err.Error())
	}
	for _, own := range bmcs {
		problem := a.bmc.EndpointOf(own.UUID).Problem
		if a.key == "" && (own.IPMI || own.Account) {
			problem = "the agent has not got the key of its passwords yet"
		}
		if problem != "" && len(problems) < maxReportedBMCs {
			problems = append(problems, fmt.Sprintf("the BMC of %s: %s", own.Machine, problem))
		}
	}
	return problems
}

// readKey returns none for a file that cannot be read, which serve reports where that matters.
func (a *agentBMCs) readKey() plan.Key {
	text, _ := textfile.ReadFile(a.keyFile, maxPasswordFile)
	return plan.Key(strings.TrimSpace(text))
}

// followKey reads the file again and again, since Kubernetes replaces it without notice.
func (a *agentBMCs) followKey(ctx context.Context) error {
	for tick := time.Tick(time.Second); a.keyFile != ""; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if err := a.takeNewKey(); err != nil {
			return err
		}
	}
	return nil
}

func (a *agentBMCs) takeNewKey() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := a.readKey()
	if key == a.key {
		return nil
	}
	a.key = key
	return serveMachineBMCs(a.bmc, a.bmcs, key)
}
