package lab_test

import (
	"os"
	"testing"
)

// The files in testdata/stored are what version 1 of each format looks like on
// users' hosts. Never rewrite them: add a directory for a new version.
func storedSite(t *testing.T, editDomain ...string) *site {
	s := newSite(t)
	s.addFile("vino-default", home+"worker-0", "qcow2")
	s.addFile("vino-default", home+"worker-0.data", "raw")
	check(t, s.DefineNetwork(t.Context(), readFile("testdata/stored/v1/network.xml")))
	check(t, s.StartNetwork(t.Context(), "pxe"))
	check(t, s.DefineDomain(t.Context(), edit(readFile("testdata/stored/v1/domain.xml"), editDomain...)))
	check(t, os.WriteFile(s.leaseFile(), []byte(readFile("testdata/stored/v1/leases.json")), 0o600))
	return s
}

func TestStoredFormatsOpen(t *testing.T) {
	s, text := storedSite(t), readFile("testdata/stored/v1/vino.yaml")
	s.untouched("applying what is stored", func() {
		equal(t, "the lease", addresses(must(s.tryApply(text))), []string{"worker-0 192.168.2.11 02:00:00:00:00:01"})
	})
	equal(t, "the next lease", addresses(s.apply(edit(text, "count: 1", "count: 2")))[1], "worker-1 192.168.2.12 02:00:00:00:00:03")
	s.delete(text)
	equal(t, "the disks left", s.disks(), nil)
	equal(t, "the networks left", len(s.networks()), 0)
	equal(t, "the leases left", readFile(s.leaseFile()), noLeases)
}

func TestFormatsOfALaterVersionAreLeftAlone(t *testing.T) {
	s, text := storedSite(t, `provision" version="1"`, `provision" version="2"`), readFile("testdata/stored/v1/vino.yaml")
	s.refused(text, "has a mark that this version of vino-bmc cannot read")
	s.refused(edit(text, "count: 1", "count: 0"), "machine worker-0: it has a mark")
	s.untouched("delete", func() {
		_, err := s.tryDelete(text)
		contains(t, err, "machine worker-0: it has a mark")
	})

	check(t, os.WriteFile(s.leaseFile(), []byte(`{"version": 2, "labs": {}}`), 0o600))
	s.refused(text, "has version 2, and this vino-bmc reads version 1")
}

// FuzzStored checks that no lease file or mark, however damaged, makes a run
// panic or destroy the disk of another domain.
func FuzzStored(f *testing.F) {
	text := readFile("testdata/stored/v1/vino.yaml")
	f.Add(readFile("testdata/stored/v1/leases.json"), readFile("testdata/stored/v1/domain.xml"))
	f.Fuzz(func(t *testing.T, leases, domain string) {
		s := newSite(t)
		s.addFile("vino-default", home+"worker-1", "qcow2")
		check(t, s.DefineDomain(t.Context(),
			`<domain><name>db</name><devices><disk><source file="`+home+`worker-1"/><target dev="vda"/></disk></devices></domain>`))
		check(t, os.WriteFile(s.leaseFile(), []byte(leases), 0o600))
		_ = s.DefineDomain(t.Context(), domain) // Most of these inputs are refused, here or below.
		_, _ = s.tryApply(text)
		_, _ = s.tryDelete(text)
		contains(t, s.disks(), home+"worker-1 ")
	})
}
