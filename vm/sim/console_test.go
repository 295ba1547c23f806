package sim_test

import (
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestWritesToAConsoleStayWhole(t *testing.T) {
	const id = "6f1c2a70-3b5d-4e8f-9a01-23456789abcd"
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	host := sim.New(sim.Options{})
	check(host.DefineDomain(t.Context(), `<domain type="kvm"><name>typed-at</name><uuid>`+id+`</uuid>
		<memory>1024</memory><os><type>hvm</type></os></domain>`))
	check(host.StartDomain(t.Context(), id, vm.StartOptions{}))
	console, err := host.OpenConsole(t.Context(), id, false)
	check(err)
	defer console.Close()
	_, err = console.Read(make([]byte, 4096)) // the banner
	check(err)

	a, b := strings.Repeat("a", 2000), strings.Repeat("b", 2000)
	echo := make([]byte, len(a+b))
	for range 50 {
		var writers sync.WaitGroup
		for _, text := range []string{a, b} {
			writers.Go(func() { _, _ = io.WriteString(console, text) })
		}
		writers.Wait()
		_, err := io.ReadFull(console, echo)
		check(err)
		if got := string(echo); got != a+b && got != b+a {
			t.Fatalf("two writes were mixed: %s", got)
		}
	}
}
