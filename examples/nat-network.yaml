# A lab for an Ironic on the same host. Its machines boot from the network, and
# reach the outside with the host's address. libvirtd must run as root.
apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  name: lab
spec:
  bmcCredentials:
    username: admin
    password: change-me
  pxeBootImageHost: 192.168.60.1 # the bridge, which takes the first address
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
      macPrefix: "52:54:00:60:00:00"
      routes:
        - network: 0.0.0.0/0
          gateway: $vinobridge
      dns_servers: [192.168.60.1]
  nodes:
    - name: worker
      count: 2
      bootMode: UEFI
      resources: {vcpus: 2, memory: 4, rootSize: 20}
      networkInterfaces:
        - {name: eth0, network: provisioning}
