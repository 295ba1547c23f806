apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  name: wrong
spec:
  bmcCredentials: {username: admin, password: hunter2}
  networks:
    - name: pxe
      subnet: 192.168.2.0/24
      allocationStart: 192.168.2.10
      allocationStop: 192.168.2.11
      dnsServers: [192.0.2.53]
    - name: oam
      subnet: 10.0.0.0/24
      staticAllocationStart: 10.0.1.10
      staticAllocationStop: 10.0.0.20
  nodes:
    - name: master
      count: 3
      networkDataTemplate: {name: missing}
      networkInterfaces:
        - {name: eth0, network: pxe}
        - {name: eth1, network: storage}
    - name: worker
      count: two
      networkDataTemplate: {name: failing}
    - name: long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-name
      count: 1
      networkDataTemplate: {name: not-yaml}
---
kind: Secret
metadata: {name: failing}
stringData: {template: '{{ fail "no rack" }}'}
---
kind: Secret
metadata: {name: not-yaml}
stringData: {template: 'links: [{{ .Role }}'}
