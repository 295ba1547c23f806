package redfish_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// A program that speaks Redfish can start a BMC in its own tests, and ask the
// simulator what its requests did.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	host := sim.New(sim.Options{Machines: 3})
	fleet, err := vm.Open(context.Background(), host, vm.Options{})
	check(err)
	defer fleet.Close()
	service, err := redfish.New(fleet, redfish.Options{})
	check(err)
	defer service.Close()
	server := httptest.NewServer(service)
	defer server.Close()

	resp, err := server.Client().Post(server.URL+"/redfish/v1/Systems/sim-0/Actions/ComputerSystem.Reset",
		"application/json", strings.NewReader(`{"ResetType": "On"}`))
	check(err)
	defer resp.Body.Close()

	boot, err := host.LastBoot("sim-0")
	check(err)
	fmt.Println(resp.Status)
	fmt.Println("booted from", boot.Device)
	// Output:
	// 204 No Content
	// booted from vda
}
