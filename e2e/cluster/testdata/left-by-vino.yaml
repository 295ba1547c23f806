# What ViNO leaves in a cluster: "late" in the shapes of its last generation, on
# the node h, and "early" in those of its first, on the node s. No lease is the
# one that a fresh start would choose.
apiVersion: airship.airshipit.org/v1
kind: Vino
metadata: {name: late, namespace: default, finalizers: [vino.airshipit.org]}
spec:
  nodeSelector: {matchLabels: {lab: late}}
  bmcCredentials: {username: admin, password: open-sesame-late}
  networks:
    - name: management
      libvirtTemplate: management
      subnet: 192.168.2.0/20
      type: bridge
      staticAllocationStart: 192.168.2.10
      staticAllocationStop: 192.168.2.24
      dhcpAllocationStart: 192.168.4.0
      dhcpAllocationStop: 192.168.4.47
      macPrefix: "52:54:00:06:00:00"
  nodes:
    - name: master
      count: 1
      bootInterfaceName: pxe
      networkInterfaces: [{name: pxe, type: network, network: management, mtu: 1500}]
---
apiVersion: airship.airshipit.org/v1
kind: IPPool
metadata: {name: ippool-192-168-2-0-20, namespace: vino-system}
spec:
  subnet: 192.168.2.0/20
  ranges: [{start: 192.168.2.10, stop: 192.168.2.24}]
  macPrefix: "52:54:00:06:00:00"
  nextMAC: "52:54:00:06:00:08"
  allocatedIPs:
    - {ip: 192.168.2.10, mac: "52:54:00:06:00:00", allocatedTo: default-other-x-master-0/management}
    - {ip: 192.168.2.14, mac: "52:54:00:06:00:04", allocatedTo: h}
    - {ip: 192.168.2.17, mac: "52:54:00:06:00:07", allocatedTo: default-late-h-master-0/management}
  allocatedRanges:
    - {start: 192.168.4.0, stop: 192.168.4.15, allocatedTo: ""}
    - {start: 192.168.4.16, stop: 192.168.4.31, allocatedTo: h}
    - {start: 192.168.4.32, stop: 192.168.4.47, allocatedTo: ""}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: default-late, namespace: vino-system}
spec:
  selector:
    matchLabels: &labels
      vino-role: vino-builder
      vino.airshipit.org/cr-name: late
      vino.airshipit.org/cr-namespace: default
  template:
    metadata: {labels: *labels}
    spec:
      nodeSelector: {lab: none-so-that-no-pod-runs}
      containers:
        - {name: sushy, image: sushy, env: [{name: BASIC_AUTH_PASSWORD, value: open-sesame-late}]}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: default-late-h-master-0, namespace: vino-system, labels: {added-by: someone}}
spec:
  online: true
  image: {url: "http://192.0.2.1/os.qcow2", checksum: "0123"}
  bootMACAddress: "52:54:00:06:00:07"
  rootDeviceHints: {deviceName: /dev/vda}
  networkData: {name: default-late-h-master-0-network-data, namespace: vino-system}
  bmc:
    address: redfish+http://127.0.1.1:8000/redfish/v1/Systems/master-0
    credentialsName: default-late-h-master-0-credentials
    disableCertificateVerification: true
---
apiVersion: v1
kind: Secret
metadata: {name: default-late-h-master-0-credentials, namespace: vino-system}
stringData: {username: admin, password: open-sesame-stale}
---
apiVersion: v1
kind: Secret
metadata: {name: default-late-h-master-0-network-data, namespace: vino-system}
stringData: {networkData: "{}"}
---
apiVersion: airship.airshipit.org/v1
kind: Vino
metadata: {name: early, namespace: default, finalizers: [vino.airshipit.org]}
spec:
  nodeSelector: {matchLabels: {lab: early}}
  bmcCredentials: {username: admin, password: open-sesame-early}
  vmBridge: lo
  configuration: {redfishCredentialSecret: {name: unused, namespace: default}}
  networks:
    - {name: external, subnet: 169.0.0.0/24, type: ipv4, allocationStart: 169.0.0.10, allocationStop: 169.0.0.254}
  nodes:
    - name: worker
      count: 1
      labels: {vmFlavor: {node-type: worker}}
      networkInterfaces: [{name: external, type: bridge, network: external}]
      diskDrives: {name: root, type: qcow2, options: {sizeGb: 30, sparse: true}}
---
apiVersion: airship.airshipit.org/v1
kind: IPPool
metadata: {name: ippool-169-0-0-0-24, namespace: vino-system}
spec:
  subnet: 169.0.0.0/24
  ranges: [{start: 169.0.0.10, stop: 169.0.0.254}]
  allocatedIPs: [{ip: 169.0.0.33, allocatedTo: default-early-s-worker-0/external}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: default-early, namespace: vino-system}
data: {vino-spec: "bmcCredentials: {password: open-sesame-early}"}
---
apiVersion: v1
kind: Secret
metadata: {name: default-early-credentials, namespace: vino-system}
stringData: {username: admin, password: open-sesame-early}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: default-early-s-worker-0, namespace: vino-system}
spec:
  online: false
  networkData: {name: default-early-s-worker-0-network-data, namespace: vino-system}
  bmc:
    address: redfish+http://127.0.1.2:8000/redfish/v1/Systems/worker-0
    credentialsName: default-early-credentials
    disableCertificateVerification: true
