//go:build e2e

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/renameio/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// node is a Node with a loopback address of its own.
type node struct {
	name, address string
	labels        map[string]string
	// full leaves no room for a pod.
	full bool
	// flags choose the agent's hypervisor. The default is --simulate.
	flags []string
	// run, if set, is the agent. It replaces the pod's process, and serves no Redfish.
	run func(ctx context.Context, cluster *rest.Config)

	dir string
}

// kubelet does for all of a test's nodes what the tests need of the real one:
// it runs the agents' pods, mounts their Secret and reports them ready.
type kubelet struct {
	t      testing.TB
	binary string
	log    *harness.Output
	// port is free on every node.
	port int

	mu      sync.Mutex
	nodes   map[string]*node
	pods    map[types.UID]context.CancelFunc
	running sync.WaitGroup
}

// startKubelet comes first in a test, and clears the cluster when that ends.
func startKubelet(t testing.TB) *kubelet {
	t.Helper()
	usePlane(t)
	k := &kubelet{
		t: t, binary: harness.Binary(t), log: &harness.Output{}, port: freeAddress(t).Port,
		nodes: map[string]*node{}, pods: map[types.UID]context.CancelFunc{},
	}
	t.TempDir() // It is removed after the agents have stopped.
	ctx, cancel := context.WithCancel(context.Background())
	seen := func(obj any) { k.sync(ctx, obj.(*corev1.Pod)) }
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(kubernetes.NewForConfigOrDie(admin).CoreV1().RESTClient(), "pods", system, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: seen, UpdateFunc: func(_, obj any) { seen(obj) }},
	})
	k.running.Go(func() { informer.RunWithContext(ctx) })
	t.Cleanup(func() {
		cancel()
		k.running.Wait()
		sweep(t)
		must(t, api.DeleteAllOf(context.Background(), &corev1.Node{}))
		must(t, api.DeleteAllOf(context.Background(), &corev1.Pod{}, client.InNamespace(system), client.GracePeriodSeconds(0)))
		if strings.Contains(k.log.String(), password) {
			t.Error("an agent logged the password")
		}
		if t.Failed() {
			t.Logf("the agents printed:\n%s", k.log)
		}
	})
	return k
}

// add registers a node that has the label lab=<lab>.
func (k *kubelet) add(lab string, n node) {
	k.t.Helper()
	k.mu.Lock()
	n.address, n.dir = fmt.Sprintf("127.0.%d.%d", 1+len(k.nodes)/250, 1+len(k.nodes)%250), k.t.TempDir()
	k.nodes[n.name] = &n
	k.mu.Unlock()

	room := corev1.ResourceList{"cpu": resource.MustParse("64"), "memory": resource.MustParse("256Gi"), "pods": resource.MustParse("110")}
	if n.full {
		room["pods"] = resource.MustParse("0")
	}
	obj := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{"lab": lab}},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: n.address}},
		},
	}
	maps.Copy(obj.Labels, n.labels)
	must(k.t, api.Create(k.t.Context(), obj))
	edit(k.t, obj, func() { obj.Spec.Taints = nil }) // A new node is tainted as not ready.
}

// sync runs a pod that is new, and stops one that is being deleted.
func (k *kubelet) sync(ctx context.Context, pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	n := k.nodes[pod.Spec.NodeName]
	if n != nil && k.pods[pod.UID] == nil {
		life, stop := context.WithCancel(ctx)
		k.pods[pod.UID] = stop
		k.running.Go(func() {
			if err := k.run(life, n, pod.DeepCopy()); life.Err() == nil && client.IgnoreNotFound(err) != nil {
				k.t.Errorf("the pod %s: %v", pod.Name, err)
			}
			<-life.Done()
			_ = api.Delete(ctx, pod, client.GracePeriodSeconds(0)) // The cleanup gets what this misses.
		})
	}
	if n != nil && pod.DeletionTimestamp != nil {
		k.pods[pod.UID]()
	}
}

// run returns when ctx has ended and the agent has stopped.
func (k *kubelet) run(ctx context.Context, n *node, pod *corev1.Pod) error {
	bearer, err := token(ctx, pod.Spec.ServiceAccountName, pod)
	if err != nil {
		return err
	}
	if n.run != nil {
		err := markReady(ctx, pod)
		n.run(ctx, configFor(bearer))
		return err
	}

	variables := map[string]string{}
	for _, env := range pod.Spec.Containers[0].Env {
		variables[env.Name] = env.Value
	}
	authFile, keyFile := filepath.Join(n.dir, "htpasswd"), filepath.Join(n.dir, "machine-key")
	mount := func() error {
		err := mountSecret(ctx, pod, variables["VINO_BMC_AUTH_FILE"], authFile)
		if inside := variables["VINO_BMC_MACHINE_KEY_FILE"]; inside != "" && err == nil {
			return mountSecret(ctx, pod, inside, keyFile)
		}
		return err
	}
	variable, err := writeKubeconfig(n.dir, configFor(bearer))
	if err := errors.Join(err, mount()); err != nil {
		return err
	}
	// The default port may be anyone's on this machine.
	listen := net.JoinHostPort(n.address, strings.NewReplacer(":8000", fmt.Sprint(k.port), ":", "").Replace(variables["VINO_BMC_LISTEN"]))
	flags := n.flags
	if flags == nil {
		flags = []string{"--simulate"}
	}
	flags = append([]string{"--listen", listen, "--auth-file", authFile, "--machine-key-file", keyFile, "--state-dir", n.dir}, flags...)
	agent, err := startContainer(k.binary, pod, variable, k.log, flags...)
	if err != nil {
		return err
	}
	defer agent.stop(syscall.SIGTERM)

	for ready := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-agent.exited:
			return fmt.Errorf("the agent exited: %v", agent.cmd.ProcessState)
		case <-time.After(250 * time.Millisecond):
		}
		_ = mount() // A mount outlives its Secret.
		if !ready {
			_, err := fetch("http://" + listen + pod.Spec.Containers[0].ReadinessProbe.HTTPGet.Path)
			ready = err == nil && markReady(ctx, pod) == nil
		}
	}
}

// mountSecret writes to file what the pod's first container has at inside.
func mountSecret(ctx context.Context, pod *corev1.Pod, inside, file string) error {
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		if mount.MountPath != path.Dir(inside) {
			continue
		}
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		var secret corev1.Secret
		if err := api.Get(ctx, client.ObjectKey{Namespace: system, Name: volume.Secret.SecretName}, &secret); err != nil {
			return err
		}
		data := secret.Data[path.Base(inside)]
		if old, _ := os.ReadFile(file); slices.Equal(old, data) {
			return nil
		}
		return renameio.WriteFile(file, data, 0o600)
	}
	return fmt.Errorf("nothing is mounted at %q", inside)
}

func markReady(ctx context.Context, pod *corev1.Pod) error {
	const status = `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`
	return api.Status().Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, []byte(status)))
}

func podOn(t testing.TB, node string) *corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	await(t, func() error {
		err := api.List(t.Context(), &pods, client.InNamespace(system), client.MatchingFields{"spec.nodeName": node})
		pods.Items = slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil || p.Status.Phase != corev1.PodRunning })
		return errors.Join(err, unless(len(pods.Items) == 1, "%s has %d running pods", node, len(pods.Items)))
	})
	return &pods.Items[0]
}
