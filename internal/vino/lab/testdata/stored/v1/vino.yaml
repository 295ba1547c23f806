apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  name: lab
spec:
  bmcCredentials: {username: admin, password: hunter2}
  configuration: {cpuExclude: "0"}
  networks:
    - name: pxe
      subnet: 192.168.2.0/24
      allocationStart: 192.168.2.10
      allocationStop: 192.168.2.19
      dhcpAllocationStart: 192.168.2.64
      dhcpAllocationStop: 192.168.2.127
  nodes:
    - name: worker
      count: 1
      libvirtTemplate: {name: base}
      diskDrives:
        - {name: root, options: {sizeGb: 3}}
        - {name: data, type: raw, options: {sizeGb: 3}}
      networkInterfaces:
        - {name: eth0, network: pxe}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: base
data:
  template: <domain><clock offset="localtime"/></domain>
