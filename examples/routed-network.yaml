# A lab in the fields of ViNO's last generation. vino-bmc creates a routed
# network whose DHCP server points the machines at an iPXE script, so libvirtd
# must run as root.
apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  name: rack
spec:
  nodeLabelKeysToCopy: [topology.kubernetes.io/zone]
  configuration:
    cpuExclude: 0-1
  pxeBootImageHost: 192.0.2.80
  pxeBootImageHostPort: 6180
  networks:
    - name: provisioning
      libvirtTemplate: management
      subnet: 192.168.2.0/23
      type: bridge
      staticAllocationStart: 192.168.2.10
      staticAllocationStop: 192.168.2.200
      dhcpAllocationStart: 192.168.3.0
      dhcpAllocationStop: 192.168.3.127
      instanceSubnetBitStep: 5
      macPrefix: "52:54:00:2a:00:00"
      bridgeName: br-rack
      routes:
        - network: 0.0.0.0
          netmask: 0.0.0.0
          gateway: $vinobridge
      dns_servers: [192.0.2.53]
  nodes:
    - name: master
      count: 1
      enableVNC: true
      bmhLabels:
        airshipit.org/k8s-role: master
      networkDataTemplate:
        name: rack-network
        namespace: default
      bootInterfaceName: pxe
      networkInterfaces:
        - name: pxe
          type: network
          network: provisioning
          mtu: 1500
    - name: worker
      count: 2
      bmhLabels:
        airshipit.org/k8s-role: worker
      rootDeviceName: /dev/sda
      diskDrives:
        - name: root
        - name: data
          type: raw
          options:
            sizeGb: 50
      networkInterfaces:
        - name: pxe
          type: network
          network: provisioning
  bmcCredentials:
    username: admin
    password: change-me
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: vino-flavors
  namespace: vino-system
data:
  flavors.yaml: |
    flavors:
      master: {vcpus: 2, memory: 8, rootSize: 40}
      worker: {vcpus: 2, memory: 4, rootSize: 20}
---
apiVersion: v1
kind: Secret
metadata:
  name: rack-network
  namespace: default
stringData:
  template: |
    links:
    {{- range .BuilderDomain.Interfaces }}
      - id: {{ .Name }}
        type: phy
        mtu: {{ .MTU }}
        ethernet_mac_address: {{ .MACAddress | quote }}
    {{- end }}
    networks:
    {{- range $nic := .Interfaces }}
    {{- range $.Networks }}{{ if eq .Name $nic.NetworkName }}
      - id: {{ .Name }}
        type: ipv4
        link: {{ $nic.Name }}
        ip_address: {{ $nic.IPAddress }}
        netmask: {{ $nic.NetMask }}
        dns_nameservers: {{ .DNSServers }}
        routes: {{ .Routes | toJson }}
    {{- end }}{{ end }}
    {{- end }}
