# A small lab that needs neither root nor a host network:
#
#   vino-bmc serve --simulate -f examples/lab.yaml
#   vino-bmc serve --libvirt-uri qemu:///session -f examples/lab.yaml
#
# docs/vino.md describes every field.
apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  name: lab
spec:
  bmcCredentials:
    username: admin
    password: change-me
  bmc:
    driver: redfish-virtualmedia
  networks:
    - name: management
      subnet: 192.168.50.0/24
      staticAllocationStart: 192.168.50.10
      staticAllocationStop: 192.168.50.99
      macPrefix: "52:54:00:50:00:00"
      routes:
        - network: 0.0.0.0
          netmask: 0.0.0.0
          gateway: $vinobridge
      dns_servers: [192.168.50.3]
  nodes:
    - name: master
      count: 1
      resources:
        vcpus: 2
        memory: 2
        rootSize: 20
      bmhLabels:
        airshipit.org/k8s-role: master
      networkInterfaces:
        - name: eth0
          type: user
          network: management
    - name: worker
      count: 2
      resources:
        vcpus: 1
        memory: 1
        rootSize: 10
      bmhLabels:
        airshipit.org/k8s-role: worker
      networkInterfaces:
        - name: eth0
          type: user
          network: management
