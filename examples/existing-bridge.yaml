# A lab in the fields of ViNO's first generation. Its machines attach to bridges
# that the host already has, and bond two SR-IOV virtual functions.
apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  name: edge
spec:
  nodeSelector:
    matchLabels:
      kubernetes.io/os: linux
  configuration:
    cpuExclude: 0-3
  vmBridge: br-lab
  networks:
    - name: oam
      subnet: 192.168.2.0/24
      type: ipv4
      allocationStart: 192.168.2.10
      allocationStop: 192.168.2.49
      routes:
        - network: 10.20.0.0
          netmask: 255.255.0.0
          gateway: $vino.nodebridgegw
      dns_servers: [192.0.2.53, 192.0.2.54]
    - name: tenant
      subnet: 2001:db8:7::/64
      type: ipv6
      allocationStart: 2001:db8:7::100
      allocationStop: 2001:db8:7::ffff
  nodes:
    - name: worker
      count: 2
      labels:
        vmFlavor:
          example.org/size: small
      networkDataTemplate:
        name: edge-network
        namespace: default
      networkInterfaces:
        - name: oam0
          type: bridge
          network: oam
          mtu: 1500
        - name: bond0
          type: sriov-bond
          network: tenant
          mtu: 9000
          options:
            pf: "[ens1f0,ens2f0]"
            vlan: "70"
      diskDrives:
        name: root
        type: qcow2
        options:
          sizeGb: 25
          sparse: true
  bmcCredentials:
    username: admin
    password: change-me
---
apiVersion: v1
kind: Secret
metadata:
  name: edge-network
  namespace: default
stringData:
  template: |
    # {{ .BMHName }}, with a {{ .Node.DiskDrives.Options.SizeGB }} GB disk
    {{- $link := dict }}
    links:
    {{- range .Node.NetworkInterfaces }}
      {{- $_ := set $link .NetworkName .Name }}
      - id: {{ .Name }}
        type: phy
        mtu: {{ .MTU }}
        ethernet_mac_address: {{ index $.Generated.MACAddresses .Name | quote }}
    {{- end }}
    networks:
    {{- range .Networks }}
      - id: {{ .Name }}
        type: {{ .Type }}
        link: {{ get $link .Name }}
        ip_address: {{ index $.Generated.IPAddresses .Name }}/{{ splitList "/" .SubNet | last }}
        dns_nameservers: {{ .DNSServers }}
        routes: {{ .Routes | default list | toJson }}
    {{- end }}
