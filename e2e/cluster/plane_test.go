//go:build e2e

// Package cluster_test runs the controller and the agents against a real API
// server, DaemonSet controller and scheduler, each under its own service
// account. The tests share one control plane, and so run one at a time.
package cluster_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// system is the runtime namespace.
const system = "vino-system"

var metal3CRD = filepath.Join(os.Getenv("VINO_BMC_TEST_DATA"), "metal3", "metal3.io_baremetalhosts.yaml")

var (
	kubeconfig string
	admin      *rest.Config
	api        client.WithWatch
	stopPlane  = func() {}
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	defer func() { stopPlane() }()
	m.Run()
}

// startPlane runs the control plane, and installs Metal3's CRD and vino-bmc.
var startPlane = sync.OnceValue(func() (err error) {
	if os.Getenv("VINO_BMC_TEST_DATA") == "" {
		return errors.New("VINO_BMC_TEST_DATA must name the folder that has metal3/metal3.io_baremetalhosts.yaml")
	}
	rig := exec.Command(harness.Rig("with-kube"), "sh", "-c", `echo "$KUBECONFIG"; exec cat`)
	rig.Stderr = os.Stderr
	stdin, _ := rig.StdinPipe() // Only fails on a command that has started.
	stdout, _ := rig.StdoutPipe()
	if err := rig.Start(); err != nil {
		return err
	}
	stopPlane = func() {
		stdin.Close()
		_ = rig.Wait() // The tests are over.
	}
	if _, err := fmt.Fscanln(stdout, &kubeconfig); err != nil {
		return fmt.Errorf("with-kube: %w", err)
	}
	if admin, err = clientcmd.BuildConfigFromFlags("", kubeconfig); err != nil {
		return err
	}
	admin.QPS = -1
	if err := v1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"create", "-f", metal3CRD},
		{"apply", "-k", harness.Path("deploy"), "--warnings-as-errors"},
		{"wait", "--for=condition=Established", "--timeout", harness.Patience.String(), "crd", "--all"},
	} {
		if _, err := tryKubectl(args...); err != nil {
			return err
		}
	}
	api, err = client.NewWithWatch(admin, client.Options{})
	return err
})

func usePlane(t testing.TB) {
	t.Helper()
	must(t, startPlane())
}

func tryKubectl(args ...string) (string, error) {
	cmd := exec.Command(filepath.Join(os.Getenv("KUBE_BIN"), "kubectl"), args...)
	var stderr bytes.Buffer
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Join(filepath.Dir(kubeconfig), "cache"))
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), err
}

func kubectl(t testing.TB, args ...string) string {
	t.Helper()
	out, err := tryKubectl(args...)
	must(t, err)
	return out
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await waits until check finds nothing wrong.
func await(t testing.TB, check func() error) {
	t.Helper()
	awaitWithin(t, harness.Patience, check)
}

func awaitWithin(t testing.TB, patience time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("timed out: %v", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// unless returns an error if ok is false.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: system, Name: name} }

// read refreshes obj. It works during a test's cleanup too.
func read(obj client.Object) error {
	return api.Get(context.Background(), client.ObjectKeyFromObject(obj), obj)
}

func get[T client.Object](t testing.TB, obj T) T {
	t.Helper()
	must(t, read(obj))
	return obj
}

// edit patches in what change does to the latest version of obj.
func edit(t testing.TB, obj client.Object, change func()) {
	t.Helper()
	before := get(t, obj).DeepCopyObject().(client.Object)
	change()
	must(t, api.Patch(context.Background(), obj, client.MergeFrom(before)))
}

// token returns one of a service account. Like the kubelet's, it is bound to
// the pod, if there is one.
func token(ctx context.Context, account string, pod *corev1.Pod) (string, error) {
	request := &authenticationv1.TokenRequest{}
	if pod != nil {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	err := api.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: named(account)}, request)
	return request.Status.Token, err
}

func configFor(token string) *rest.Config {
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken = token
	return config
}

// writeKubeconfig returns the variable that points a process at the new file.
func writeKubeconfig(dir string, config *rest.Config) (variable string, err error) {
	path := filepath.Join(dir, "kubeconfig")
	return "KUBECONFIG=" + path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"c": {Server: config.Host, CertificateAuthority: config.CAFile, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"c": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	}, path)
}

// environment resolves a container's variables as the kubelet would.
func environment(pod *corev1.Pod, c corev1.Container) (variables []string) {
	fields := map[string]string{"spec.nodeName": pod.Spec.NodeName, "metadata.namespace": system}
	for key, value := range pod.Annotations {
		fields["metadata.annotations['"+key+"']"] = value
	}
	for _, env := range c.Env {
		if from := cmp.Or(env.ValueFrom, &corev1.EnvVarSource{}); from.FieldRef != nil {
			env.Value = fields[from.FieldRef.FieldPath]
		}
		variables = append(variables, env.Name+"="+env.Value)
	}
	return variables
}
