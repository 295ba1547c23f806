package libvirt

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/vino-bmc/vino-bmc/vm"
)

// uploadPacket is the size that libvirtd copies best, and the one virsh sends.
const uploadPacket = 256<<10 - 24

// packetTime ends a packet early, so that other servers see a slow download's volume grow.
const packetTime = 5 * time.Second

// UploadVolume implements [vm.Storage]. It has a connection of its own, so that
// a large image delays no other call.
func (c *Client) UploadVolume(ctx context.Context, pool, name string, r io.Reader) error {
	conn, err := c.dial(ctx)
	if err != nil {
		return err
	}
	defer c.drop(conn)
	if socket, ok := conn.Conn.(*net.UnixConn); ok {
		// By default it holds less than one packet, which makes the two sides take turns.
		_ = socket.SetWriteBuffer(4 * uploadPacket)
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := c.timeout(slowCall)
	source := &uploadSource{r: r, limit: timeout.Limit, stalled: time.AfterFunc(timeout.Limit, func() { cancel(timeout) })}
	defer source.stalled.Stop()
	err = conn.attach(ctx, func(l *golibvirt.Libvirt) error {
		volume := golibvirt.StorageVol{Pool: pool, Name: name}
		if err := l.StorageVolUpload(volume, source, 0, 0, 0); err != nil {
			return err
		}
		return checkStored(l, volume, source.sent)
	})
	if failure := source.failure.Load(); failure != nil {
		return *failure
	}
	return err
}

// checkStored is needed because libvirtd confirms an upload even if it could not write the last packets.
func checkStored(l *golibvirt.Libvirt, volume golibvirt.StorageVol, sent uint64) error {
	_, _, size, err := l.StorageVolGetInfoFlags(volume, uint32(golibvirt.StorageVolGetPhysical))
	if err == nil && size < sent {
		return fmt.Errorf("%w: pool %s took only %d of %d bytes", vm.ErrNoSpace, volume.Pool, size, sent)
	}
	return err
}

// uploadSource feeds libvirt whole packets, and times the daemon but not the source.
type uploadSource struct {
	r       io.Reader
	sent    uint64
	limit   time.Duration
	stalled *time.Timer
	failure atomic.Pointer[error]
}

// Read ends the stream in an orderly way if the source fails, so that libvirtd
// has let go of the file when the caller comes to delete it.
func (s *uploadSource) Read(p []byte) (n int, err error) {
	s.stalled.Stop()
	defer s.stalled.Reset(s.limit)
	began := time.Now()
	for p = p[:min(len(p), uploadPacket)]; n < len(p) && err == nil && (n == 0 || time.Since(began) < packetTime); {
		var more int
		more, err = s.r.Read(p[n:])
		n += more
	}
	if cmp.Or(err, io.EOF) != io.EOF { //nolint:errorlint // io.EOF is never wrapped.
		s.failure.Store(new(err))
		return 0, io.EOF
	}
	s.sent += uint64(n)
	return n, err
}
