# The built-in template. Build adds what every agent needs.
apiVersion: apps/v1
kind: DaemonSet
spec:
  updateStrategy:
    # With the default of one, a single broken node would stop every rollout.
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: vino-bmc
        app.kubernetes.io/component: agent
    spec:
      hostNetwork: true
      # Ironic names its image server by a Service.
      dnsPolicy: ClusterFirstWithHostNet
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
      containers:
        - name: agent
          imagePullPolicy: IfNotPresent
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            # The libvirt socket belongs to root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
