apiVersion: v1
kind: Namespace
metadata:
  name: vino-system
  labels:
    # Agents use the host's network and its libvirt socket.
    pod-security.kubernetes.io/enforce: privileged
