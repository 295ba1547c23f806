package controller

import (
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/serializer"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

// loadStored fills the cluster as the first release left it. The decoder is
// strict, so a field that has been dropped since is an error.
func (w *world) loadStored() *v1.Vino {
	w.Helper()
	text, err := os.ReadFile("testdata/stored/v1.yaml")
	w.ok(err)
	decoder := serializer.NewCodecFactory(w.Scheme(), serializer.EnableStrict).UniversalDeserializer()
	for _, document := range strings.Split(string(text), "\n---\n")[1:] {
		obj, _, err := decoder.Decode([]byte(document), nil, nil)
		w.ok(err)
		w.ok(w.store.Add(obj))
	}
	return get(w, newVino("lab", 2))
}

func TestAStoredLabIsKeptGrownAndDeleted(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.loadStored()
	stored := list(w, &metal3.BareMetalHostList{}).Items
	w.settle()
	w.expectReady(vino, v1.ReasonSucceeded)
	w.expectLeases("10=a 11=a-worker-0 12=a-worker-1")

	w.edit(vino, func() { vino.Spec.Nodes[0].Count = 3 })
	w.expectLeases("10=a 11=a-worker-0 12=a-worker-1 13=a-worker-2")
	w.expectBMHs("a-worker-0 a-worker-1 a-worker-2")
	for _, before := range stored {
		after := get(w, before.DeepCopy())
		w.expect("the BareMetalHost", after.UID, before.UID)
		w.expect("its BMC", after.Spec.BMC, before.Spec.BMC)
		w.expect("its boot MAC", after.Spec.BootMACAddress, before.Spec.BootMACAddress)
	}

	w.remove(vino)
	w.expectNothingLeft()
}
