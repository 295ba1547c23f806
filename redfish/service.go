// Package redfish serves virtual machines as Redfish systems, each with a
// manager and a chassis of its own.
//
// A [Service] is an [http.Handler] over [Machines], which is usually a
// [vm.Fleet] on libvirt or on the simulator.
package redfish

import (
	"crypto"
	"sync/atomic"

	"github.com/vino-bmc/vino-bmc/vm"
)

// Machines is what the service needs of a [vm.Fleet].
type Machines = vm.Machines

// Service is a Redfish service. It expects the paths that start with /redfish.
type Service struct {
	machines Machines
	opts     Options
	router   *router
	types    []odataType
	writers  keyedMutex
	closers  []func()

	systems       systemCache
	sharedChassis chassisSettings

	events     *eventHub
	logs       systemLogs
	tasks      *taskTable
	signingKey atomic.Pointer[crypto.Signer] // of the last GenerateCSR
}

// New returns a service for the machines. Close it when it is no longer served.
func New(machines Machines, opts Options) (*Service, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	s := &Service{machines: machines, opts: opts, router: newRouter()}
	if err := s.startEvents(); err != nil {
		return nil, err
	}
	for _, f := range s.families() {
		if !opts.Features.includes(f.needs) {
			continue
		}
		s.types = append(s.types, f.types...)
		for _, rt := range f.routes {
			s.router.add(rt)
		}
	}
	s.closers = append(s.closers, machines.Subscribe(s.systems.forget))
	return s, nil
}

func (s *Service) families() []family {
	return []family{
		s.rootFamily(),
		s.systemFamily(),
		s.bootOptionFamily(),
		s.managerFamily(),
		s.networkProtocolFamily(),
		s.chassisFamily(),
		s.sensorFamily(),
		s.adapterFamily(),
		s.mediaFamily(),
		s.secureBootFamily(),
		s.biosFamily(),
		s.registryFamily(),
		s.processorFamily(),
		s.memoryFamily(),
		s.ethernetFamily(),
		s.storageFamily(),
		s.volumeFamily(),
		s.simpleStorageFamily(),

		s.sessionFamily(),
		s.accountFamily(),
		s.roleFamily(),
		s.eventFamily(),
		s.subscriptionFamily(),
		s.logFamily(),
		s.taskFamily(),
		s.updateFamily(),
		s.firmwareFamily(),
		s.certificateFamily(),
		s.mediaCertificateFamily(),
		s.httpsCertificateFamily(),
	}
}

// Close ends the service's background work. It leaves the machines alone.
func (s *Service) Close() error {
	for _, stop := range s.closers {
		stop()
	}
	return nil
}
