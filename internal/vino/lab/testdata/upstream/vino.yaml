apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  name: old
spec:
  configuration:
    cpuExclude: 0-1
  networks:
    - name: management
      libvirtTemplate: management
      subnet: 10.9.0.0/20
      staticAllocationStart: 10.9.0.10
      staticAllocationStop: 10.9.0.24
      dhcpAllocationStart: 10.9.4.0
      dhcpAllocationStop: 10.9.4.47
      macPrefix: "52:54:00:09:00:00"
  nodes:
    - name: worker
      count: 1
      enableVNC: true
      networkInterfaces:
        - name: management
          type: network
          network: management
  bmcCredentials:
    username: admin
    password: hunter2
