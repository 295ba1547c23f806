package lab_test

import (
	"context"
	"regexp"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/vm"
)

func TestVerificationIsSkippedOnlyWhereItCannotWork(t *testing.T) {
	for _, c := range []struct {
		bmc         string
		given, skip bool
	}{
		{"{}", false, false},
		{"{tls: true}", false, true},
		{"{tls: true}", true, false},
		{"{tls: true, disableCertificateVerification: true}", true, true},
		{"{tls: true, disableCertificateVerification: false}", false, false},
	} {
		l := must(lab.Load(source(withSpec(basic, "bmc: "+c.bmc))))
		s := newSite(t)
		for range 2 {
			result := must(s.run(func(ctx context.Context, host lab.Host) (*lab.Result, error) {
				host.GivenCertificate = c.given
				return l.Apply(ctx, host)
			}))
			equal(t, "skipping, with "+c.bmc, bmhs(result)[0].Spec.BMC.DisableCertificateVerification, c.skip)
		}
	}
}

func TestAnOlderMachineGoesOnWithoutVerification(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	s.bmc(func(ctx context.Context, fleet *vm.Fleet) error {
		return fleet.Edit(ctx, "worker-0", func(xml string) (string, error) {
			return regexp.MustCompile(`,[^,]*verifiesTLS[^,]*true`).ReplaceAllString(xml, ""), nil
		})
	})
	hosts := bmhs(s.apply(basic))
	equal(t, "skipping", []bool{hosts[0].Spec.BMC.DisableCertificateVerification, hosts[1].Spec.BMC.DisableCertificateVerification}, []bool{true, false})
}
