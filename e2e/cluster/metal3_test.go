//go:build e2e

package cluster_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/redfish"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// bmh names a BareMetalHost. It is untyped, so that no field goes unseen.
func bmh(name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion("metal3.io/v1alpha1")
	obj.SetKind("BareMetalHost")
	obj.SetNamespace(system)
	obj.SetName(name)
	return obj
}

func (l *lab) bmh(node, machine string) *unstructured.Unstructured {
	return bmh(l.prefix() + "-" + node + "-" + machine)
}

// field returns the value at a path such as "spec.online", or nil.
func field(obj *unstructured.Unstructured, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
	return value
}

func patch(t testing.TB, obj client.Object, json string) {
	t.Helper()
	must(t, api.Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(json))))
}

// What Metal3 and its consumers do to a BareMetalHost.
const (
	holdOn  = `{"metadata": {"finalizers": ["baremetalhost.metal3.io"]}}`
	letGo   = `{"metadata": {"finalizers": null}}`
	consume = `{"spec": {"consumerRef": {"kind": "Metal3Machine", "name": "m"}}}`
	deploy  = `{"spec": {"online": true, "image": {"url": "http://192.0.2.1/os.qcow2", "checksum": "0123"}}}`
	vacate  = `{"spec": {"consumerRef": null, "image": null}}`
)

// login is what Metal3 knows of a machine's BMC.
type login struct {
	address, username, password string
}

func loginOf(t testing.TB, host *unstructured.Unstructured) login {
	t.Helper()
	data := get(t, secret(field(get(t, host), "spec.bmc.credentialsName").(string))).Data
	return login{field(host, "spec.bmc.address").(string), string(data["username"]), string(data["password"])}
}

func (l login) system() (*redfish.ComputerSystem, error) {
	address, err := url.Parse(l.address)
	if err != nil {
		return nil, err
	}
	_, scheme, _ := strings.Cut(address.Scheme, "+")
	bmc, err := gofish.Connect(gofish.ClientConfig{Endpoint: scheme + "://" + address.Host, Username: l.username, Password: l.password, BasicAuth: true})
	if err != nil {
		return nil, err
	}
	return redfish.GetComputerSystem(bmc, address.Path)
}

func (l login) works() error {
	_, err := l.system()
	return err
}

// powerOn starts a machine that is off, knowing only its BareMetalHost.
func powerOn(t testing.TB, host *unstructured.Unstructured) {
	t.Helper()
	login := loginOf(t, host)
	before, err := login.system()
	must(t, err)
	must(t, before.Reset(redfish.OnResetType))
	after, err := login.system()
	must(t, err)
	nics, err := after.EthernetInterfaces()
	must(t, err)
	must(t, errors.Join(
		unless(before.PowerState == redfish.OffPowerState && after.PowerState == redfish.OnPowerState,
			"%s went from %s to %s", host.GetName(), before.PowerState, after.PowerState),
		unless(strings.EqualFold(nics[0].MACAddress, field(host, "spec.bootMACAddress").(string)),
			"%s has the MAC %s, unlike its BareMetalHost", host.GetName(), nics[0].MACAddress),
	))
}
