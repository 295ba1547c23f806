package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/vino-bmc/vino-bmc/vm"
)

var (
	upDesc       = prometheus.NewDesc("vino_bmc_hypervisor_up", "Whether the hypervisor can be reached.", nil, nil)
	machinesDesc = prometheus.NewDesc("vino_bmc_machines", "Machines, by power state.", []string{"power_state"}, nil)
	mediaDesc    = prometheus.NewDesc("vino_bmc_media_inserted", "Virtual media devices that hold an image.", nil, nil)
)

// Follow adds the metrics of a fleet, for as long as that is open.
func (m *Metrics) Follow(fleet *vm.Fleet) {
	m.registry.MustRegister(fleetCollector{fleet})
	boots := promauto.With(m.registry).NewCounter(prometheus.CounterOpts{
		Name: "vino_bmc_boots_total", Help: "Boots that guests began, whoever caused them.",
	})
	fleet.Subscribe(func(e vm.Event) {
		if e.Booted {
			boots.Inc()
		}
	})
}

// fleetCollector counts snapshots at each scrape, which never calls the hypervisor.
type fleetCollector struct{ fleet *vm.Fleet }

func (fleetCollector) Describe(out chan<- *prometheus.Desc) {
	out <- upDesc
	out <- machinesDesc
	out <- mediaDesc
}

func (c fleetCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	machines, err := c.fleet.Machines()
	if err != nil { // The rest is unknown, which is not zero.
		gauge(upDesc, 0)
		return
	}
	media, states := 0, map[vm.PowerState]int{vm.PowerOn: 0, vm.PowerOff: 0, vm.PowerPaused: 0}
	for _, m := range machines {
		states[m.Power]++
		media += len(m.Media)
	}
	gauge(upDesc, 1)
	gauge(mediaDesc, media)
	for state, n := range states {
		gauge(machinesDesc, n, string(state))
	}
}
