# As "kubectl get ippools -o yaml" prints the leases of two hosts.
apiVersion: v1
kind: List
metadata:
  resourceVersion: ""
items:
  - apiVersion: airship.airshipit.org/v1
    kind: IPPool
    metadata:
      creationTimestamp: "2021-07-01T12:00:00Z"
      generation: 6
      name: ippool-10-9-0-0-20
      namespace: vino-system
      resourceVersion: "4711"
    spec:
      subnet: 10.9.0.0/20
      macPrefix: "52:54:00:09:00:00"
      nextMAC: "52:54:00:09:00:04"
      ranges:
        - {start: 10.9.0.10, stop: 10.9.0.24}
      allocatedIPs:
        - {allocatedTo: node0, ip: 10.9.0.10, mac: "52:54:00:09:00:00"}
        - {allocatedTo: default-old-node0-worker-0/management, ip: 10.9.0.11, mac: "52:54:00:09:00:01"}
        - {allocatedTo: node1, ip: 10.9.0.12, mac: "52:54:00:09:00:02"}
        - {allocatedTo: default-old-node1-worker-0/management, ip: 10.9.0.13, mac: "52:54:00:09:00:03"}
      allocatedRanges:
        - {allocatedTo: node0, start: 10.9.4.0, stop: 10.9.4.15}
        - {allocatedTo: node1, start: 10.9.4.16, stop: 10.9.4.31}
        - {allocatedTo: "", start: 10.9.4.32, stop: 10.9.4.47}
    status: {}
