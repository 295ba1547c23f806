package ramdisk_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk/ironictest"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func qcow2(size uint64) []byte {
	return binary.BigEndian.AppendUint64(append([]byte("QFI\xfb"), make([]byte, 20)...), size)
}

func TestImageChecks(t *testing.T) {
	l := newLab(t, func(_ *lab, o *ramdisk.Options) { o.MaxImageBytes = 1 << 20 })
	m := l.running("sim-0")
	good := l.serve("disk.raw", disk)
	image := func(content []byte) object {
		return object{"urls": []string{l.serve("a.img", content)}, "os_hash_value": sum(content)}
	}
	sums := func(format string) object {
		return object{"os_hash_value": l.serve("SUMS", fmt.Appendf(nil, format, sum(disk), sum(nil)))}
	}
	l.ironic.Files.HandleFunc("/private/", func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+password != "mehunter2" && r.Header.Get("Authorization") != "Bearer hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write(disk)
	})
	var tries atomic.Int32
	l.ironic.Files.HandleFunc("/busy/{times}", func(w http.ResponseWriter, r *http.Request) {
		if fmt.Sprint(tries.Add(1)) <= r.PathValue("times") {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write(disk)
	})
	private := []string{l.ironic.URL + "/private/disk.raw"}
	for _, c := range []struct {
		info object
		want string
	}{
		{object{}, ""},
		{object{"os_hash_algo": "SHA256", "os_hash_value": strings.ToUpper(sum(disk))}, ""},
		{object{"os_hash_value": sum(nil)}, "sha256 checksum is " + sum(disk)},
		{object{"os_hash_algo": "crc"}, "not a known algorithm"},
		{object{"os_hash_value": nil}, "no checksum"},
		{object{"os_hash_value": nil, "checksum": fmt.Sprintf("%x", md5.Sum(disk))}, ""},
		{object{"os_hash_value": nil, "checksum": fmt.Sprintf("%x", sha512.Sum512(disk))}, ""},
		{object{"os_hash_value": nil, "checksum": "abc"}, "length"},
		{sums("%[1]s\n"), ""},
		{sums("\uFEFF# sums\r\n%[2]s  other.raw\r\n%[1]s *./disk.raw\r\n"), ""},
		{sums("SHA256 (other.raw) = %[2]s\nSHA256 (disk.raw) = %[1]s\n"), ""},
		{sums("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n# disk.raw: 7000 bytes\nSHA256 (disk.raw) = %[1]s\n"), ""},
		{sums("%[2]s  disk.raw\n"), "checksum is"},
		{sums("%[1]s  other.raw\n"), "no line for disk.raw"},
		{object{"os_hash_value": good + ".sum"}, "checksum file"},
		{object{"urls": nil}, "no URL"},
		{object{"urls": []string{good + "x?signature=hunter2"}}, "disk.rawx: it answered 404"},
		{object{"urls": []string{good + "x", good}}, ""},
		{object{"urls": []string{"ftp://127.0.0.1/disk.raw"}}, "refused URL"},
		{object{"urls": private, "image_server_user": "me", "image_server_password": "hunter2"}, ""},
		{object{"urls": private, "image_request_authorization": []byte("Bearer hunter2")}, ""},
		{object{"urls": private}, "401"},
		{object{"urls": []string{l.ironic.URL + "/busy/2"}}, ""},
		{object{"urls": []string{l.ironic.URL + "/busy/9"}}, "503"},
		{image(qcow2(40 << 30)), ""},
		{image(qcow2(40<<30 + 1)), "/dev/vda has only 42949672960"},
		{image(qcow2(1 << 63)), "/dev/vda has only"},
		{image(make([]byte, 1<<20+1)), "larger than the limit"},
		{object{"image_type": "partition", "root_mb": "0"}, "root partition has only"},
		{object{"image_type": "partition", "root_mb": 40 << 10, "swap_mb": "1"}, "/dev/vda has only"},
		{object{"image_type": "partition", "root_mb": 1024, "swap_mb": nil}, ""},
	} {
		write := ironictest.WriteImage(good, sum(disk))
		maps.Copy(write.Args["image_info"].(object), c.info)
		if err := m.Run(l.ctx, write); (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%v: got %v, want %q", c.info, err, c.want)
		}
	}
	record, err := m.Command(l.ctx, "standby.get_partition_uuids", nil, true)
	if err != nil || !bytes.Contains(record.Result, []byte("root uuid")) || !bytes.Contains(record.Result, []byte("efi system partition uuid")) {
		t.Errorf("the partitions are %s, %v", record.Result, err)
	}
}

func TestRootDeviceHints(t *testing.T) {
	l := newLab(t)
	l.defineBig()
	m, write := l.running("big"), l.writeDisk()
	for i, c := range []struct {
		hints object
		want  string
	}{
		{nil, "/dev/sdc"}, // The smallest of at least 4 GiB.
		{object{"name": "s== /dev/vdb"}, "/dev/vdb"},
		{object{"name": "/dev/vda"}, "/dev/vda"},
		{object{"name": "<or> /dev/sda <or> /dev/vdb"}, "/dev/vdb"},
		{object{"name": "s!= /dev/vda", "size": ">= 2"}, "/dev/sdc"},
		{object{"size": 8}, "/dev/sdc"},
		{object{"size": "< 8"}, "/dev/vdb"},
		{object{"serial": "s== TINY-1"}, "/dev/vdb"},
		{object{"model": "<in> fast d"}, "/dev/sdc"},
		{object{"wwn": "0x5000c50015ea71ac", "hctl": "s== 0:0:0:2"}, "/dev/sdc"},
		{object{"tran": "virtio", "size": "< 8"}, "/dev/vdb"},
		{object{"rotational": false}, "/dev/sdc"},
		{object{"rotational": "True"}, "/dev/vda"},
		{object{"by_path": "s== /dev/disk/by-path/pci-0000:11:00.0"}, "/dev/vdb"},
		{object{"name": "/dev/sda"}, "no disk matches the root device hints {name: /dev/sda}"},
		{object{"name": "/dev/md0"}, "no disk matches"},
		{object{"name": "/dev/vdb", "size": ">= 2"}, "no disk matches"},
		{object{"size": "> big"}, "no disk matches"},
		{object{"colour": "red"}, "not a root device hint"},
	} {
		name := fmt.Sprintf("%d.raw", i)
		write = ironictest.WriteImage(l.serve(name, disk), sum(disk))
		write.Node = object{"instance_info": object{"root_device": c.hints}}
		if err := m.Run(l.ctx, write); !strings.HasPrefix(c.want, "/dev/") {
			l.fails(err, c.want)
		} else if l.ok(err); !t.Failed() {
			m.shows("Wrote " + name + " to " + c.want)
		}
	}

	l.ok(m.Run(l.ctx, ironictest.Step{Phase: "clean", Name: "erase_devices"}))
	write = l.writeDisk()
	write.Node = object{"properties": object{"root_device": object{"name": "/dev/vdb"}}}
	l.ok(m.Run(l.ctx, write))
	if got := m.installed(); got != "disk.raw" {
		t.Errorf("a system on the second disk boots as %q", got)
	}

	m = l.running("sim-0")
	write.Node = object{
		"instance_info": object{"root_device": object{"name": "/dev/md0"}},
		"raid_config":   object{"logical_disks": []object{{"controller": "software", "size_gb": "MAX"}}},
	}
	l.ok(m.Run(l.ctx, write))
}

func TestAnImageIsReadOnceUntilItChanges(t *testing.T) {
	for _, validator := range []string{"ETag", "Last-Modified"} {
		l := newLab(t)
		var edition, reads atomic.Int32
		content := func() []byte { return fmt.Appendf(bytes.Clone(disk), "%d", edition.Load()) }
		l.ironic.Files.HandleFunc("/disk.raw", func(w http.ResponseWriter, r *http.Request) {
			modified := time.Unix(1e9+int64(edition.Load()), 0)
			if validator == "ETag" {
				w.Header().Set("ETag", fmt.Sprintf(`"%d"`, edition.Load()))
			}
			if edition.Load() == 2 {
				http.NotFound(w, r)
				return
			}
			if r.Method == http.MethodGet && r.Header.Get("If-None-Match") != fmt.Sprintf(`"%d"`, edition.Load()) {
				reads.Add(1)
			}
			http.ServeContent(w, r, "", modified, bytes.NewReader(content()))
		})
		write := ironictest.WriteImage(l.ironic.URL+"/disk.raw", sum(content()))
		var group errgroup.Group
		for i := range 6 {
			m := l.running(fmt.Sprint("sim-", i))
			group.Go(func() error { return m.Run(l.ctx, write) })
		}
		l.ok(group.Wait())
		m := l.running("sim-6")
		l.ok(m.Run(l.ctx, write))
		l.fails(m.Run(l.ctx, ironictest.WriteImage(l.ironic.URL+"/disk.raw", sum(nil))), "checksum is")
		if reads.Load() != 1 {
			t.Errorf("with %s the image was read %d times", validator, reads.Load())
		}
		edition.Add(1)
		l.fails(m.Run(l.ctx, write), "checksum is "+sum(content()))
		edition.Add(1)
		l.fails(m.Run(l.ctx, write), "404")
	}
}

func TestDownloadsAreLimited(t *testing.T) {
	const limit, machines = 16, 20
	l := labWithIronic(t)
	l.ironic.Start()
	l.start(sim.New(sim.Options{Machines: machines + 1}))
	var begun atomic.Int32
	held, release := context.WithCancel(l.ctx)
	defer release()
	l.ironic.Files.HandleFunc("/images/", func(w http.ResponseWriter, _ *http.Request) {
		begun.Add(1)
		<-held.Done()
		_, _ = w.Write(disk)
	})
	var group errgroup.Group
	for i := range machines {
		m := l.running(fmt.Sprint("sim-", i))
		group.Go(func() error { return m.Run(l.ctx, ironictest.WriteImage(l.ironic.URL+"/images/"+m.name, sum(disk))) })
	}
	clock := l.enroll(fmt.Sprint("sim-", machines))
	clock.Change(func(s *state) { s.Timeout = 0.1 })
	clock.bootISO(clock.ISOURL(), vm.OverrideOnce)
	for begun.Load() < limit {
		l.ok(clock.AwaitBeat(l.ctx))
	}
	for range 5 { // Further downloads would have begun by then.
		l.ok(clock.AwaitBeat(l.ctx))
	}
	if n := begun.Load(); n != limit {
		t.Errorf("%d downloads run at once", n)
	}
	release()
	l.ok(group.Wait())
}

func TestAnImageWithoutValidatorsIsReadOnce(t *testing.T) {
	l := newLab(t)
	var requests atomic.Int32
	l.ironic.Files.HandleFunc("/disk.raw", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(disk)))
		if requests.Add(1) == 1 { // Reading any later answer would fail.
			_, _ = w.Write(disk)
		}
	})
	write := ironictest.WriteImage(l.ironic.URL+"/disk.raw", sum(disk))
	l.ok(l.running("sim-0").Run(l.ctx, write))
	l.ok(l.running("sim-1").Run(l.ctx, write))
}

func TestAnImageIsReadOnceThoughEachMachineHasItsOwnURL(t *testing.T) {
	for name, own := range map[string]string{"disk.raw": "disk.raw?signature=", "user.raw": ""} {
		l := newLab(t)
		var requests atomic.Int32
		var edition atomic.Value
		l.ironic.Files.HandleFunc("/images/", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("ETag", fmt.Sprintf(`"%v"`, edition.Load()))
			w.Header().Set("Content-Length", fmt.Sprint(len(disk)))
			if edition.Load() != nil {
				_, _ = w.Write(bytes.ToUpper(disk))
			} else if requests.Add(1) == 1 { // Reading any later answer would fail.
				_, _ = w.Write(disk)
			}
		})
		write := func(m machine) error {
			step := ironictest.WriteImage(l.ironic.URL+"/images/"+own+m.UUID, sum(disk))
			step.Args["image_info"].(object)["id"] = "user.raw"
			return m.Run(l.ctx, step)
		}
		var group errgroup.Group
		for _, m := range []machine{l.running("sim-0"), l.running("sim-1"), l.running("sim-2")} {
			group.Go(func() error { return write(m) })
		}
		l.ok(group.Wait())
		m := l.running("sim-3")
		l.ok(write(m))
		m.shows("Wrote " + name + " to")
		edition.Store("second")
		l.fails(write(m), "checksum is")
	}
}

func TestImagesObeyTheAddressPolicy(t *testing.T) {
	l := newLab(t, func(_ *lab, o *ramdisk.Options) { o.Policy.IPFamily = 4 })
	m, good := l.running("sim-0"), l.serve("disk.raw", disk)
	refused := strings.Replace(good, "127.0.0.1", "[::1]", 1)
	l.ironic.Files.Handle("/moved", http.RedirectHandler(refused, http.StatusFound))
	for _, write := range []ironictest.Step{
		ironictest.WriteImage(refused, sum(disk)), ironictest.WriteImage(good, refused), ironictest.WriteImage(l.ironic.URL+"/moved", sum(disk)),
	} {
		l.fails(m.Run(l.ctx, write), "::1 is not an IPv4 address")
	}
}

func TestAResetDuringADownloadWritesNothing(t *testing.T) {
	l := newLab(t)
	asked, release := make(chan struct{}, 1), make(chan struct{})
	l.ironic.Files.HandleFunc("/disk.raw", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		<-release
		_, _ = w.Write(disk)
	})
	write := ironictest.WriteImage(l.ironic.URL+"/disk.raw", sum(disk))
	cut, other := l.running("sim-0"), l.running("sim-1")
	l.ok(cut.Begin(l.ctx, write))
	<-asked
	done := make(chan error)
	go func() { done <- other.Run(l.ctx, write) }()
	cut.power(vm.ActionForceRestart)
	close(release)
	l.ok(<-done)
	if lost, kept := cut.installed(), other.installed(); lost != "" || kept != "disk.raw" {
		t.Errorf("the disks have %q and %q", lost, kept)
	}
}
