package sushy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	notifyTimeout = 10 * time.Second
	// The queue has this much room, and this much more for each system.
	queueBase, queuePerSystem = 1024, 16
)

// A notice tells Metal3's fake-ipa about a system.
type notice struct {
	system *fakeSystem
	state  fakeState
	// pending is the power state that the system is about to have, if any.
	pending vm.PowerState
}

// notices translates an event for fake-ipa: only a pending state starts or
// stops its agent, so each change of power is first announced.
func notices(system *fakeSystem, e vm.Event) []notice {
	before, after := stateOf(e.Before), stateOf(e.After)
	var list []notice
	if before.Power == vm.PowerOn && (after.Power == vm.PowerOff || e.Booted) {
		list = append(list, notice{system, before, vm.PowerOff})
		before.Power = vm.PowerOff
	}
	if before.Power == vm.PowerOff && after.Power == vm.PowerOn {
		// The state before has the target of a one-time boot.
		list = append(list, notice{system, before, vm.PowerOn})
	}
	if len(list) > 0 || before != after {
		list = append(list, notice{system: system, state: after})
	}
	return list
}

type pendingPower struct {
	State vm.PowerState `json:"power_state"`
	// ApplyTime is in seconds since 1970.
	ApplyTime int64 `json:"apply_time"`
}

func (n notice) body() ([]byte, error) {
	item := n.system.item.plain().(map[string]any)
	item["power_state"], item["boot_device"] = n.state.Power, n.state.BootDevice
	item["boot_mode"], item["secure_boot"] = n.state.BootMode, n.state.SecureBoot
	if item["pending_power"] = nil; n.pending != "" {
		item["pending_power"] = pendingPower{n.pending, time.Now().Unix()}
	}
	return json.Marshal(item)
}

// notify sends the notices in order, and never makes a Redfish request wait for one.
func (c fakeConfig) notify(fleet *vm.Fleet) (stop func(), err error) {
	systems := map[string]*fakeSystem{}
	for i, system := range c.systems {
		if system.notifies {
			systems[system.uuid] = &c.systems[i]
		}
	}
	if len(systems) == 0 {
		return func() {}, nil
	}
	tlsConfig, err := c.tlsConfig()
	if err != nil {
		return nil, fmt.Errorf("TLS for external notifications: %w", err)
	}
	client := notificationPolicy.Client(tlsConfig)
	client.Timeout = notifyTimeout

	queue := make(chan notice, queueBase+queuePerSystem*len(systems))
	unsubscribe := fleet.Subscribe(func(e vm.Event) {
		if e.Before == nil || e.After == nil || systems[e.After.UUID] == nil {
			return
		}
		for _, n := range notices(systems[e.After.UUID], e) {
			select {
			case queue <- n:
			default:
				slog.Warn("dropping an external notification, since the receiver is too slow", "machine", n.system.name)
			}
		}
	})
	ctx, cancel := context.WithCancel(context.Background())
	var sender sync.WaitGroup
	sender.Go(func() {
		for n := range queue {
			if err := c.send(ctx, client, n); err != nil && ctx.Err() == nil {
				slog.Warn("external notification failed", "machine", n.system.name, "url", egress.Origin(c.url), "error", egress.Cause(err))
			}
		}
	})
	return func() {
		unsubscribe()
		close(queue)
		defer cancel()
		defer time.AfterFunc(time.Second, cancel).Stop() // What is queued gets a last chance.
		sender.Wait()
	}, nil
}

func (c fakeConfig) send(ctx context.Context, client *http.Client, n notice) error {
	body, err := n.body()
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPut, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("the receiver answered %d", resp.StatusCode)
	}
	return nil
}

func (c fakeConfig) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if c.caFile != "" {
		bundle, err := os.ReadFile(c.caFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, fmt.Errorf("%s holds no PEM certificate", c.caFile)
		}
	}
	if c.certFile != "" {
		pair, err := tls.LoadX509KeyPair(c.certFile, cmp.Or(c.keyFile, c.certFile))
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
