# What the first release's controller wrote for one Vino on the node a. Never regenerate it.
---
apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  finalizers:
  - vino.airshipit.org
  generation: 1
  name: lab
  namespace: default
  resourceVersion: "5"
  uid: 72c4dd9f-036c-465e-8a80-36422e4e59a9
spec:
  bmcCredentials:
    password: open-sesame
    username: admin
  networks:
  - name: pxe
    staticAllocationStart: 10.0.0.10
    staticAllocationStop: 10.0.0.19
    subnet: 10.0.0.0/24
  nodeSelector:
    matchLabels:
      lab: lab
  nodes:
  - count: 2
    name: worker
    networkInterfaces:
    - network: pxe
status:
  bareMetalHosts: 2
  conditions:
  - lastTransitionTime: "2026-12-30T00:12:42Z"
    message: The lab is up
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-30T00:12:42Z"
    message: The ConfigMap holds the spec
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: ConfigMapReady
  - lastTransitionTime: "2026-12-30T00:12:42Z"
    message: Every host's agent is available
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: DaemonSetReady
  - lastTransitionTime: "2026-12-30T00:12:42Z"
    message: Every machine has its BareMetalHost
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: BMHReady
  configMapRef:
    apiVersion: v1
    kind: ConfigMap
    name: default-lab
    namespace: vino-system
  daemonSet:
    collisionCount: 0
    currentNumberScheduled: 1
    desiredNumberScheduled: 1
    numberAvailable: 1
    numberMisscheduled: 0
    numberReady: 0
    numberUnavailable: 0
    observedGeneration: 1
    updatedNumberScheduled: 1
  hosts: 1
  readyHosts: 1
---
apiVersion: airship.airshipit.org/v1
kind: VinoHost
metadata:
  annotations:
    vino.airshipit.org/roles: worker
  finalizers:
  - vino.airshipit.org/in-use
  generation: 2
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: a
  namespace: vino-system
  resourceVersion: "3"
  uid: a73de93e-e3ef-41ca-8ed7-564e1b53ee50
spec:
  action: Provision
  machines:
  - bmh: default-lab-a-worker-0
    bootMAC: "02:00:00:00:00:01"
    disks:
    - format: qcow2
      name: disk0
      root: true
      sizeBytes: 10000000000
      target: vda
      volume: worker-0
    memoryMiB: 2048
    name: worker-0
    nics:
    - address: 10.0.0.11/24
      lease: default-lab-a-worker-0/pxe
      mac: "02:00:00:00:00:01"
      network: pxe
      type: network
    role: worker
    uuid: 13ff7a9e-a1dd-5ea1-b066-5524209f0c47
    vcpus: 1
  - bmh: default-lab-a-worker-1
    bootMAC: "02:00:00:00:00:02"
    disks:
    - format: qcow2
      name: disk0
      root: true
      sizeBytes: 10000000000
      target: vda
      volume: worker-1
    memoryMiB: 2048
    name: worker-1
    nics:
    - address: 10.0.0.12/24
      lease: default-lab-a-worker-1/pxe
      mac: "02:00:00:00:00:02"
      network: pxe
      type: network
    role: worker
    uuid: 4e5c42e3-37b3-5930-882a-b921a2a9e558
    vcpus: 1
  networks:
  - address: 10.0.0.10/24
    mac: "02:00:00:00:00:00"
    name: pxe
  vino:
    name: lab
    namespace: default
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:12:42Z"
    message: ""
    observedGeneration: 2
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  machines:
  - name: worker-0
    ready: true
  - name: worker-1
    ready: true
  observedGeneration: 2
---
apiVersion: airship.airshipit.org/v1
kind: IPPool
metadata:
  finalizers:
  - vino.airshipit.org/in-use
  generation: 1
  name: ippool-10-0-0-0-24
  namespace: vino-system
  resourceVersion: "1"
  uid: a23f1090-f1d5-41df-81cf-b10b71b776f2
spec:
  allocatedIPs:
  - allocatedTo: a
    ip: 10.0.0.10
    mac: "02:00:00:00:00:00"
  - allocatedTo: default-lab-a-worker-0/pxe
    ip: 10.0.0.11
    mac: "02:00:00:00:00:01"
  - allocatedTo: default-lab-a-worker-1/pxe
    ip: 10.0.0.12
    mac: "02:00:00:00:00:02"
  macPrefix: "02:00:00:00:00:00"
  nextMAC: "02:00:00:00:00:03"
  ranges:
  - start: 10.0.0.10
    stop: 10.0.0.19
  subnet: 10.0.0.0/24
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  generation: 1
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: default-lab-a-worker-0
  namespace: vino-system
  resourceVersion: "1"
  uid: e61c408d-28e6-4aeb-b39e-2cc413f1d557
spec:
  bmc:
    address: redfish+http://192.0.2.1:8000/redfish/v1/Systems/worker-0
    credentialsName: default-lab-a-worker-0-credentials
    disableCertificateVerification: true
  bootMACAddress: "02:00:00:00:00:01"
  bootMode: legacy
  networkData:
    name: default-lab-a-worker-0-network-data
    namespace: vino-system
  online: false
  rootDeviceHints:
    deviceName: /dev/vda
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  generation: 1
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: default-lab-a-worker-1
  namespace: vino-system
  resourceVersion: "1"
  uid: b5dd7201-c7e3-4173-b4d6-359eaf8bd525
spec:
  bmc:
    address: redfish+http://192.0.2.1:8000/redfish/v1/Systems/worker-1
    credentialsName: default-lab-a-worker-1-credentials
    disableCertificateVerification: true
  bootMACAddress: "02:00:00:00:00:02"
  bootMode: legacy
  networkData:
    name: default-lab-a-worker-1-network-data
    namespace: vino-system
  online: false
  rootDeviceHints:
    deviceName: /dev/vda
---
apiVersion: v1
data:
  password: b3Blbi1zZXNhbWU=
  username: YWRtaW4=
kind: Secret
metadata:
  generation: 1
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: default-lab-a-worker-0-credentials
  namespace: vino-system
  resourceVersion: "1"
  uid: 80b24fee-bca0-4f39-b4e9-ca54ad3b9ed6
---
apiVersion: v1
data:
  networkData: ewogICJsaW5rcyI6IFsKICAgIHsKICAgICAgImlkIjogImV0aDAiLAogICAgICAidHlwZSI6ICJwaHkiLAogICAgICAiZXRoZXJuZXRfbWFjX2FkZHJlc3MiOiAiMDI6MDA6MDA6MDA6MDA6MDEiCiAgICB9CiAgXSwKICAibmV0d29ya3MiOiBbCiAgICB7CiAgICAgICJpZCI6ICJldGgwIiwKICAgICAgIm5ldHdvcmtfaWQiOiAicHhlIiwKICAgICAgInR5cGUiOiAiaXB2NCIsCiAgICAgICJsaW5rIjogImV0aDAiLAogICAgICAiaXBfYWRkcmVzcyI6ICIxMC4wLjAuMTEiLAogICAgICAibmV0bWFzayI6ICIyNTUuMjU1LjI1NS4wIiwKICAgICAgInJvdXRlcyI6IFtdCiAgICB9CiAgXSwKICAic2VydmljZXMiOiBbXQp9Cg==
kind: Secret
metadata:
  generation: 1
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: default-lab-a-worker-0-network-data
  namespace: vino-system
  resourceVersion: "1"
  uid: 04c93763-e6d0-4eae-a2e0-23f4c717e87a
---
apiVersion: v1
data:
  password: b3Blbi1zZXNhbWU=
  username: YWRtaW4=
kind: Secret
metadata:
  generation: 1
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: default-lab-a-worker-1-credentials
  namespace: vino-system
  resourceVersion: "1"
  uid: acd58516-536b-4e8e-b458-1646d522aa87
---
apiVersion: v1
data:
  networkData: ewogICJsaW5rcyI6IFsKICAgIHsKICAgICAgImlkIjogImV0aDAiLAogICAgICAidHlwZSI6ICJwaHkiLAogICAgICAiZXRoZXJuZXRfbWFjX2FkZHJlc3MiOiAiMDI6MDA6MDA6MDA6MDA6MDIiCiAgICB9CiAgXSwKICAibmV0d29ya3MiOiBbCiAgICB7CiAgICAgICJpZCI6ICJldGgwIiwKICAgICAgIm5ldHdvcmtfaWQiOiAicHhlIiwKICAgICAgInR5cGUiOiAiaXB2NCIsCiAgICAgICJsaW5rIjogImV0aDAiLAogICAgICAiaXBfYWRkcmVzcyI6ICIxMC4wLjAuMTIiLAogICAgICAibmV0bWFzayI6ICIyNTUuMjU1LjI1NS4wIiwKICAgICAgInJvdXRlcyI6IFtdCiAgICB9CiAgXSwKICAic2VydmljZXMiOiBbXQp9Cg==
kind: Secret
metadata:
  generation: 1
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: default-lab-a-worker-1-network-data
  namespace: vino-system
  resourceVersion: "1"
  uid: 264216b9-beb9-4b98-829c-af9614f9ffd9
---
apiVersion: v1
data:
  htpasswd: YWRtaW46JDJhJDA0JHpQRVlERVVtTXcuM29MbUV0NkZ5LnV3SHN5ZmlCc2FQVU95UUtITXZuRFJUTFEzTlcxTzlLCg==
kind: Secret
metadata:
  generation: 1
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: default-lab-htpasswd
  namespace: vino-system
  resourceVersion: "1"
  uid: ac858896-82fa-4b22-a843-85a6b08d5f0e
---
apiVersion: v1
data:
  vino-spec: |
    bmcCredentials:
      username: admin
    networks:
    - name: pxe
      staticAllocationStart: 10.0.0.10
      staticAllocationStop: 10.0.0.19
      subnet: 10.0.0.0/24
    nodeSelector:
      matchLabels:
        lab: lab
    nodes:
    - count: 2
      name: worker
      networkInterfaces:
      - network: pxe
kind: ConfigMap
metadata:
  generation: 1
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: default-lab
  namespace: vino-system
  resourceVersion: "1"
  uid: 0ae845cf-bd17-4d2c-a11c-2cd7e22749b5
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  annotations:
    vino.airshipit.org/revision: f5b2260f194cfe9b/1
  generation: 1
  labels:
    vino.airshipit.org/cr-name: lab
    vino.airshipit.org/cr-namespace: default
  name: default-lab
  namespace: vino-system
  resourceVersion: "2"
  uid: bbe642fc-19ec-4b46-809c-9ae88056ff4c
spec:
  selector:
    matchLabels:
      vino.airshipit.org/cr-name: lab
      vino.airshipit.org/cr-namespace: default
  template:
    metadata:
      labels:
        app.kubernetes.io/component: agent
        app.kubernetes.io/name: vino-bmc
        vino.airshipit.org/cr-name: lab
        vino.airshipit.org/cr-namespace: default
    spec:
      containers:
      - command:
        - vino-bmc
        - agent
        env:
        - name: VINO_BMC_NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: VINO_BMC_NAMESPACE
          value: vino-system
        - name: VINO_BMC_LISTEN
          value: :8000
        - name: VINO_BMC_AUTH_FILE
          value: /etc/vino-bmc/auth/htpasswd
        - name: VINO_BMC_STATE_DIR
          value: /var/lib/vino-bmc/default-lab
        image: agent
        imagePullPolicy: IfNotPresent
        livenessProbe:
          httpGet:
            path: /healthz
            port: 8000
            scheme: HTTP
          timeoutSeconds: 5
        name: agent
        ports:
        - containerPort: 8000
          hostPort: 8000
        readinessProbe:
          httpGet:
            path: /readyz
            port: 8000
            scheme: HTTP
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsUser: 0
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/vino-bmc/auth
          name: vino-auth
          readOnly: true
        - mountPath: /var/lib/vino-bmc
          name: vino-var-lib-vino-bmc
        - mountPath: /var/run/libvirt
          name: vino-run-libvirt
        - mountPath: /vino/spec
          name: vino-spec
          readOnly: true
      dnsPolicy: ClusterFirstWithHostNet
      hostNetwork: true
      nodeSelector:
        lab: lab
      schedulingGates:
      - name: vino.airshipit.org/host-claim
      serviceAccountName: vino-agent
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Exists
      - effect: NoSchedule
        key: node-role.kubernetes.io/master
        operator: Exists
      volumes:
      - name: vino-auth
        secret:
          secretName: default-lab-htpasswd
      - hostPath:
          path: /var/lib/vino-bmc
          type: DirectoryOrCreate
        name: vino-var-lib-vino-bmc
      - hostPath:
          path: /run/libvirt
          type: DirectoryOrCreate
        name: vino-run-libvirt
      - configMap:
          name: default-lab
        name: vino-spec
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 25%
status:
  currentNumberScheduled: 1
  desiredNumberScheduled: 1
  numberAvailable: 1
  numberMisscheduled: 0
  numberReady: 0
  observedGeneration: 1
  updatedNumberScheduled: 1
