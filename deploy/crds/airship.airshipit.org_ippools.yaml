---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ippools.airship.airshipit.org
spec:
  group: airship.airshipit.org
  names:
    kind: IPPool
    listKind: IPPoolList
    plural: ippools
    singular: ippool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.subnet
      name: Subnet
      type: string
    - jsonPath: .spec.nextMAC
      name: Next-MAC
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          IPPool records the leases of one subnet, for all the Vinoes that use it.
          vino-bmc writes it; users only read it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec holds the leases.
            properties:
              allocatedIPs:
                description: AllocatedIPs are the leases of machines and bridges.
                items:
                  description: AllocatedIP is a lease.
                  properties:
                    allocatedTo:
                      description: |-
                        AllocatedTo is "<BareMetalHost>/<network>", "<BareMetalHost>/@bmc" for the
                        address of its BMC, or a node's name for its bridge.
                      type: string
                    ip:
                      description: IP is the leased address.
                      type: string
                    mac:
                      description: MAC is the MAC that goes with it.
                      type: string
                  required:
                  - allocatedTo
                  - ip
                  type: object
                type: array
              allocatedRanges:
                description: AllocatedRanges are the hosts' DHCP blocks.
                items:
                  description: AllocatedRange is a DHCP block.
                  properties:
                    allocatedTo:
                      description: AllocatedTo is a node's name, or empty for a free
                        block.
                      type: string
                    start:
                      description: Start is the first address.
                      type: string
                    stop:
                      description: Stop is the last address.
                      type: string
                  required:
                  - allocatedTo
                  - start
                  - stop
                  type: object
                type: array
              macPrefix:
                description: MACPrefix is the first MAC of the pool.
                type: string
              nextMAC:
                description: NextMAC is where the search for a free MAC starts.
                type: string
              ranges:
                description: Ranges are the static ranges that Vinoes have asked for.
                items:
                  description: Range is a run of addresses that includes both ends.
                  properties:
                    start:
                      description: Start is the first address.
                      type: string
                    stop:
                      description: Stop is the last address.
                      type: string
                  required:
                  - start
                  - stop
                  type: object
                type: array
              subnet:
                description: Subnet is the CIDR, as the first Vino to use it wrote
                  it.
                type: string
            required:
            - allocatedIPs
            - ranges
            - subnet
            type: object
          status:
            description: Status is always empty.
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
