package daemonset

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	binary    = "vino-bmc"
	authDir   = "/etc/vino-bmc/auth"
	stateDir  = "/var/lib/vino-bmc"
	socketDir = "/run/libvirt"

	startupSeconds, startupPeriodSeconds = 15 * 60, 2
)

// completeAgent passes its settings as variables, which leaves the container's
// args to the template.
func completeAgent(pod *corev1.PodSpec, spec *v1.VinoSpec, o Options) {
	c := findContainer(pod, "agent", "sushy")
	switch {
	case c == nil:
		c = addContainer(pod, "agent")
		c.SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(0))}
	case c.Name == "sushy":
		replaceSushy(c)
	}
	c.Image = cmp.Or(spec.DaemonSetOptions.SushyImage, c.Image, o.AgentImage)
	if len(c.Command) == 0 {
		c.Command = []string{binary, "agent"}
	}

	c.TerminationMessagePolicy = cmp.Or(c.TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)

	nodeName := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}
	addEnv(c, corev1.EnvVar{Name: "VINO_BMC_NODE_NAME", ValueFrom: nodeName})
	addEnv(c, corev1.EnvVar{Name: "VINO_BMC_NAMESPACE", Value: o.Namespace})
	addEnv(c, corev1.EnvVar{Name: "VINO_BMC_VINO", Value: o.Vino})
	addEnv(c, corev1.EnvVar{Name: "VINO_BMC_LISTEN", Value: ":" + strconv.Itoa(int(o.Port))})
	addEnv(c, corev1.EnvVar{Name: "VINO_BMC_AUTH_FILE", Value: path.Join(authDir, AuthKey)})
	// Accounts made through one Vino's BMC must not work for the node's next Vino.
	addEnv(c, corev1.EnvVar{Name: "VINO_BMC_STATE_DIR", Value: path.Join(stateDir, o.Name)})
	if o.StateOwner != "" {
		addEnv(c, corev1.EnvVar{Name: "VINO_BMC_STATE_OWNER", Value: o.StateOwner})
	}
	if o.NeedsKey {
		addEnv(c, corev1.EnvVar{Name: "VINO_BMC_MACHINE_KEY_FILE", Value: path.Join(authDir, MachineKey)})
	}
	permitAgent(pod, c, cmp.Or(o.LowestPort, o.Port))
	scheme := corev1.URISchemeHTTP
	if spec.BMC.TLS {
		addEnv(c, corev1.EnvVar{Name: "VINO_BMC_TLS", Value: "true"})
		scheme = corev1.URISchemeHTTPS
	}

	secret := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: o.AuthSecret}}
	mount(pod, c, corev1.Volume{Name: "vino-auth", VolumeSource: secret}, corev1.VolumeMount{MountPath: authDir, ReadOnly: true})
	mount(pod, c, hostDir(stateDir), corev1.VolumeMount{MountPath: stateDir})
	mount(pod, c, hostDir(socketDir), corev1.VolumeMount{MountPath: "/var" + socketDir})

	// A declared port lets the scheduler say that it is taken.
	if !slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == o.Port }) {
		c.Ports = append(c.Ports, corev1.ContainerPort{ContainerPort: o.Port, HostPort: o.Port})
	}
	probe := func(path string) *corev1.Probe {
		get := &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(o.Port), Scheme: scheme}
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}, TimeoutSeconds: 5}
	}
	c.LivenessProbe = cmp.Or(c.LivenessProbe, probe("/healthz"))
	c.ReadinessProbe = cmp.Or(c.ReadinessProbe, probe("/readyz"))
	// An agent answers only once it has read every domain, and libvirtd may
	// still be starting. Until this succeeds, the liveness probe does not run.
	c.StartupProbe = cmp.Or(c.StartupProbe, &corev1.Probe{
		ProbeHandler: c.LivenessProbe.ProbeHandler, TimeoutSeconds: 5,
		PeriodSeconds: startupPeriodSeconds, FailureThreshold: startupSeconds / startupPeriodSeconds,
	})
}

// permitAgent lets the agent reach libvirt's socket and bind its port.
func permitAgent(pod *corev1.PodSpec, c *corev1.Container, port int32) {
	c.SecurityContext = cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	s := c.SecurityContext
	// SELinux keeps the usual container_t from the host's sockets and files.
	// Nodes without SELinux ignore the type.
	if s.SELinuxOptions == nil && (pod.SecurityContext == nil || pod.SecurityContext.SELinuxOptions == nil) {
		s.SELinuxOptions = &corev1.SELinuxOptions{Type: "spc_t"}
	}
	const bind, firstUnprivilegedPort = "NET_BIND_SERVICE", 1024
	if port < firstUnprivilegedPort {
		if s.Capabilities = cmp.Or(s.Capabilities, &corev1.Capabilities{}); !slices.Contains(s.Capabilities.Add, bind) {
			s.Capabilities.Add = append(s.Capabilities.Add, bind)
		}
	}
}

// replaceSushy clears what would start sushy-tools in a template written for
// ViNO, and the probes that count on Redfish answering without credentials.
func replaceSushy(c *corev1.Container) {
	if len(c.Command) > 0 && path.Base(c.Command[0]) == binary {
		return
	}
	c.Image, c.Command, c.Args = "", nil, nil
	for _, probe := range []**corev1.Probe{&c.LivenessProbe, &c.ReadinessProbe, &c.StartupProbe} {
		if p := *probe; p != nil && p.HTTPGet != nil && strings.HasPrefix(p.HTTPGet.Path, "/redfish") {
			*probe = nil
		}
	}
}

// ensureLibvirt returns the template's libvirtd container, or adds one that
// keeps all its state on the node.
func ensureLibvirt(pod *corev1.PodSpec) *corev1.Container {
	if c := findContainer(pod, "libvirt", "libvirtd"); c != nil {
		return c
	}
	pod.HostPID, pod.HostIPC = true, true
	c := addContainer(pod, "libvirt")
	c.SecurityContext = &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))}
	for _, at := range []corev1.VolumeMount{
		{MountPath: socketDir},
		{MountPath: "/var/lib/libvirt", MountPropagation: new(corev1.MountPropagationBidirectional)},
		{MountPath: "/var/log/libvirt"},
		{MountPath: "/etc/libvirt/qemu"},
		{MountPath: "/etc/libvirt/storage"},
		{MountPath: "/dev"},
		{MountPath: "/sys/fs/cgroup"},
		{MountPath: "/lib/modules", ReadOnly: true},
	} {
		mount(pod, c, hostDir(at.MountPath), at)
	}
	return c
}
