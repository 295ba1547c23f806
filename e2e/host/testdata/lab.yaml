apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  name: lab
spec:
  bmcCredentials:
    username: admin
    password: change-me
  pxeBootImageHost: 192.168.60.1
  pxeBootImageHostPort: 6180
  networks:
    - name: provisioning
      forward: nat
      bridgeName: br-lab
      subnet: 192.168.60.0/24
      staticAllocationStart: 192.168.60.1
      staticAllocationStop: 192.168.60.99
      dhcpAllocationStart: 192.168.60.128
      dhcpAllocationStop: 192.168.60.191
      instanceSubnetBitStep: 6
  nodes:
    - name: bios
      count: 1 # The suite edits this line.
      bootMode: legacy
      resources: {vcpus: 1, memory: 1, rootSize: 1}
      networkInterfaces:
        - {name: eth0, network: provisioning}
    - name: uefi
      count: 1
      bootMode: UEFI
      resources: {vcpus: 1, memory: 1, rootSize: 1}
      networkInterfaces:
        - {name: eth0, network: provisioning}
