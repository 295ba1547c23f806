package telemetry

import (
	"context"
	"errors"
	"image"
	"io"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

// Measure returns hv with its main calls on domains and volumes counted and timed.
func (m *Metrics) Measure(hv vm.Hypervisor) vm.Hypervisor { return measured{hv, m} }

type measured struct {
	vm.Hypervisor
	metrics *Metrics
}

func (h measured) record(call string, start time.Time, err *error) {
	outcome := "error"
	switch {
	case *err == nil:
		outcome = "ok"
	case errors.Is(*err, vm.ErrNotFound):
		outcome = "not_found"
	case errors.Is(*err, vm.ErrUnavailable):
		outcome = "unavailable"
	}
	h.metrics.calls.WithLabelValues(call, outcome).Inc()
	h.metrics.callDuration.WithLabelValues(call).Observe(time.Since(start).Seconds())
}

func (h measured) ListDomains(ctx context.Context) (_ []vm.Domain, err error) {
	defer h.record("ListDomains", time.Now(), &err)
	return h.Hypervisor.ListDomains(ctx)
}

func (h measured) LookupDomain(ctx context.Context, uuid string) (_ vm.Domain, err error) {
	defer h.record("LookupDomain", time.Now(), &err)
	return h.Hypervisor.LookupDomain(ctx, uuid)
}

func (h measured) DomainXML(ctx context.Context, uuid string, flags vm.XMLFlags) (_ string, err error) {
	defer h.record("DomainXML", time.Now(), &err)
	return h.Hypervisor.DomainXML(ctx, uuid, flags)
}

func (h measured) DefineDomain(ctx context.Context, xml string) (err error) {
	defer h.record("DefineDomain", time.Now(), &err)
	return h.Hypervisor.DefineDomain(ctx, xml)
}

func (h measured) UndefineDomain(ctx context.Context, uuid string) (err error) {
	defer h.record("UndefineDomain", time.Now(), &err)
	return h.Hypervisor.UndefineDomain(ctx, uuid)
}

func (h measured) StartDomain(ctx context.Context, uuid string, opts vm.StartOptions) (err error) {
	defer h.record("StartDomain", time.Now(), &err)
	return h.Hypervisor.StartDomain(ctx, uuid, opts)
}

func (h measured) SignalDomain(ctx context.Context, uuid string, signal vm.Signal) (err error) {
	defer h.record("SignalDomain", time.Now(), &err)
	return h.Hypervisor.SignalDomain(ctx, uuid, signal)
}

func (h measured) ChangeDisk(ctx context.Context, uuid string, op vm.DiskOp, xml string) (err error) {
	defer h.record("ChangeDisk", time.Now(), &err)
	return h.Hypervisor.ChangeDisk(ctx, uuid, op, xml)
}

func (h measured) Screenshot(ctx context.Context, uuid string) (_ image.Image, err error) {
	defer h.record("Screenshot", time.Now(), &err)
	return h.Hypervisor.Screenshot(ctx, uuid)
}

func (h measured) CreateVolume(ctx context.Context, pool string, spec vm.NewVolume) (_ vm.Volume, err error) {
	defer h.record("CreateVolume", time.Now(), &err)
	return h.Hypervisor.CreateVolume(ctx, pool, spec)
}

func (h measured) UploadVolume(ctx context.Context, pool, name string, r io.Reader) (err error) {
	defer h.record("UploadVolume", time.Now(), &err)
	return h.Hypervisor.UploadVolume(ctx, pool, name, r)
}

func (h measured) DeleteVolume(ctx context.Context, pool, name string) (err error) {
	defer h.record("DeleteVolume", time.Now(), &err)
	return h.Hypervisor.DeleteVolume(ctx, pool, name)
}
