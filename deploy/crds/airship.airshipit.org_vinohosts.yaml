---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: vinohosts.airship.airshipit.org
spec:
  group: airship.airshipit.org
  names:
    kind: VinoHost
    listKind: VinoHostList
    plural: vinohosts
    singular: vinohost
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.vino.name
      name: Vino
      type: string
    - jsonPath: .spec.vino.namespace
      name: Vino-Namespace
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          VinoHost is one node's share of a Vino, and is named after the node. The
          controller writes the spec, and the node's agent the status. While it exists,
          no other Vino can use the node.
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
            description: Spec is what the node should have.
            properties:
              action:
                description: |-
                  Action is Wait while the node is claimed but has no leases, then
                  Provision, and Remove when all that the Vino has on the node must go.
                enum:
                - Wait
                - Provision
                - Remove
                type: string
              baseDomains:
                additionalProperties:
                  type: string
                description: BaseDomains holds, by role, the domain XML that machines
                  start from.
                type: object
              bmcs:
                description: |-
                  BMCs has, in order of name, the machines with an endpoint or an account of
                  their own. It is the record of their ports.
                items:
                  description: MachineBMC is what the BMC has for one machine alone.
                  properties:
                    account:
                      description: Account gives it a Redfish account that reaches
                        no other machine.
                      type: boolean
                    address:
                      description: Address is its own address, with the subnet's prefix
                        length.
                      type: string
                    bmh:
                      description: BMH is the name of its BareMetalHost, and of its
                        Redfish account.
                      type: string
                    ipmi:
                      description: IPMI serves that protocol beside Redfish.
                      type: boolean
                    machine:
                      description: Machine is the machine's name.
                      type: string
                    port:
                      description: Port is its own port on the host.
                      type: integer
                    profile:
                      description: Profile names the vendor's BMC that its endpoint
                        imitates.
                      type: string
                    uuid:
                      description: UUID is that of its domain, unless the host reports
                        another.
                      type: string
                  required:
                  - bmh
                  - machine
                  - uuid
                  type: object
                type: array
              cpuExclude:
                description: |-
                  CPUExclude lists host CPUs that no machine may use. Without it, nothing
                  is pinned.
                type: string
              cpuPolicy:
                description: CPUPolicy applies with cpuExclude.
                enum:
                - dedicated
                - shared
                type: string
              destroyDisks:
                description: DestroyDisks is the user's consent to all that this spec
                  destroys.
                type: boolean
              keep:
                description: |-
                  Keep names machines that are no longer wanted but must stay as they are
                  for now.
                items:
                  type: string
                type: array
              machines:
                description: |-
                  Machines are the machines to provision. Any other machine of this Vino
                  is removed, unless keep names it.
                items:
                  description: Machine is one virtual machine.
                  properties:
                    bmh:
                      description: BMH is the name of its BareMetalHost.
                      type: string
                    bootMAC:
                      description: BootMAC is the MAC of the NIC that boots from the
                        network.
                      type: string
                    bootMode:
                      description: BootMode is the firmware of a new domain. When
                        empty, the host chooses.
                      enum:
                      - legacy
                      - UEFI
                      - UEFISecureBoot
                      type: string
                    disks:
                      description: Disks are the disks, in the guest's order.
                      items:
                        description: Disk is a disk of a Machine.
                        properties:
                          directory:
                            description: Directory holds the file. When empty, the
                              host's storage pool does.
                            type: string
                          format:
                            description: Format is qcow2 or raw.
                            type: string
                          name:
                            description: Name tells the disk from the machine's others.
                            type: string
                          preallocate:
                            description: Preallocate takes all the space at once.
                            type: boolean
                          root:
                            description: Root marks the disk that the machine boots
                              from.
                            type: boolean
                          sizeBytes:
                            description: SizeBytes is the capacity.
                            format: int64
                            type: integer
                          target:
                            description: 'Target is the device''s name: vda and so
                              on for virtio, sda for SCSI.'
                            type: string
                          volume:
                            description: Volume is the file's name.
                            type: string
                        required:
                        - format
                        - sizeBytes
                        - target
                        - volume
                        type: object
                      type: array
                    hugepages:
                      description: Hugepages backs the memory with 1 GiB pages.
                      type: boolean
                    memoryMiB:
                      description: MemoryMiB is the size of the memory.
                      format: int64
                      type: integer
                    name:
                      description: Name is the domain's name.
                      type: string
                    nics:
                      description: NICs are the network devices, in the guest's order.
                      items:
                        description: NIC is a network device of a Machine.
                        properties:
                          address:
                            description: Address is the leased address with the subnet's
                              prefix length.
                            type: string
                          lease:
                            description: Lease is the owner of that address in the
                              IPPool.
                            type: string
                          mac:
                            description: MAC is the NIC's MAC.
                            type: string
                          mtu:
                            description: MTU is the NIC's MTU.
                            type: integer
                          network:
                            description: Network names the entry of the spec's networks
                              that the NIC joins.
                            type: string
                          source:
                            description: Source names an existing bridge or a physical
                              function.
                            type: string
                          type:
                            description: Type is what the NIC is plugged into.
                            enum:
                            - network
                            - bridge
                            - user
                            - sriov
                            type: string
                          vlan:
                            description: VLAN is a tag that the host adds to the NIC's
                              traffic.
                            type: integer
                        required:
                        - mac
                        - type
                        type: object
                      type: array
                    noAdoption:
                      description: NoAdoption refuses an unmarked domain of this name,
                        whatever its MACs.
                      type: boolean
                    profile:
                      description: Profile names the vendor in the SMBIOS strings
                        of a new domain.
                      type: string
                    role:
                      description: Role is the name of its node set.
                      type: string
                    uuid:
                      description: UUID is given to a new domain. An adopted one keeps
                        its own.
                      type: string
                    vcpus:
                      description: VCPUs is the number of virtual CPUs.
                      type: integer
                    vnc:
                      description: VNC adds a display.
                      type: boolean
                  required:
                  - bmh
                  - memoryMiB
                  - name
                  - role
                  - uuid
                  - vcpus
                  type: object
                type: array
              networks:
                description: Networks are the libvirt networks to create.
                items:
                  description: HostNetwork is a libvirt network with its own bridge.
                  properties:
                    address:
                      description: Address is the bridge's address with the subnet's
                        prefix length.
                      type: string
                    bootPathSet:
                      description: |-
                        BootPathSet tells that the Vino names the script's path. Otherwise a
                        network that offers /dualboot.ipxe keeps it.
                      type: boolean
                    bootURL:
                      description: |-
                        BootURL is the script that DHCP offers to iPXE. Other clients are sent
                        to its host for iPXE itself.
                      type: string
                    bridge:
                      description: Bridge is the bridge's name. When empty, the host
                        chooses.
                      type: string
                    bridgeIsDNS:
                      description: BridgeIsDNS tells that the bridge's address is
                        among the machines' DNS servers.
                      type: boolean
                    dhcp:
                      description: DHCP is this host's block of dynamic addresses.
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
                    efiFile:
                      description: EFIFile replaces the iPXE program for UEFI firmware.
                      type: string
                    firewalldZone:
                      description: FirewalldZone is the bridge's zone. When empty,
                        libvirt chooses.
                      type: string
                    forward:
                      description: Forward is how the network reaches beyond the host.
                        When empty, it is routed.
                      enum:
                      - routed
                      - nat
                      - isolated
                      type: string
                    mac:
                      description: MAC is the bridge's MAC.
                      type: string
                    mtu:
                      description: MTU is the largest that an interface on the network
                        asks for.
                      type: integer
                    name:
                      description: Name is the libvirt network's name.
                      type: string
                    physicalInterface:
                      description: PhysicalInterface is a host NIC to add to the bridge.
                      type: string
                  required:
                  - address
                  - name
                  type: object
                type: array
              vino:
                description: Vino is the owner. Its name marks what is created on
                  the host.
                properties:
                  name:
                    description: Name is the object's name.
                    type: string
                  namespace:
                    description: Namespace is the object's namespace.
                    type: string
                type: object
              vmBridge:
                description: VMBridge is an existing bridge whose address the host
                  reports.
                type: string
              wereInUse:
                description: |-
                  WereInUse names the kept machines that had a consumer. That one gives up
                  their data, so they need no consent once they are off.
                items:
                  type: string
                type: array
            required:
            - action
            - vino
            type: object
          status:
            description: Status is what the node's agent last reported.
            properties:
              awaitingConsent:
                description: |-
                  AwaitingConsent lists the machines that stay as they are, because the spec
                  would destroy disks that may hold data. It includes those under keep.
                items:
                  description: DiskLoss is what a change would cost a machine.
                  properties:
                    disks:
                      description: Disks are the files that would be destroyed.
                      items:
                        type: string
                      type: array
                    machine:
                      description: Machine is the machine's name.
                      type: string
                    removal:
                      description: Removal is true when the whole machine would go.
                      type: boolean
                  required:
                  - disks
                  - machine
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              bridges:
                description: Bridges holds the addresses of the existing bridges that
                  the spec names.
                items:
                  description: BridgeStatus is a bridge that vino-bmc did not create.
                  properties:
                    addresses:
                      description: Addresses are its IP addresses, IPv4 first.
                      items:
                        type: string
                      type: array
                    name:
                      description: Name is the bridge's name.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              conditions:
                description: |-
                  Conditions holds Ready. An agent sets it before it touches the node, so a
                  host without conditions has nothing to clean up.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              givenCertificate:
                description: |-
                  GivenCertificate is true when the BMC serves the user's certificate, and
                  not a self-signed one of its own.
                type: boolean
              machines:
                description: |-
                  Machines lists every machine that the spec wants, and every other that
                  the Vino still has on the host.
                items:
                  description: MachineStatus is the state of one machine.
                  properties:
                    adopted:
                      description: |-
                        Adopted is true for a domain that vino-bmc took over, and will release
                        rather than destroy.
                      type: boolean
                    architecture:
                      description: Architecture is libvirt's name for that of the
                        guest's CPUs.
                      type: string
                    bootMode:
                      description: BootMode is the firmware that the domain was created
                        or adopted with.
                      enum:
                      - legacy
                      - UEFI
                      - UEFISecureBoot
                      type: string
                    cpus:
                      description: CPUs are the host CPUs that the machine is confined
                        to.
                      type: string
                    message:
                      description: Message says why the machine is not ready.
                      type: string
                    name:
                      description: Name is the domain's name.
                      type: string
                    pending:
                      description: Pending is true when a change waits for the guest
                        to be powered off.
                      type: boolean
                    ready:
                      description: Ready is true when the domain and its disks exist
                        as specified.
                      type: boolean
                    uuid:
                      description: UUID is the domain's UUID.
                      type: string
                    verifiesTLS:
                      description: |-
                        VerifiesTLS is false for a machine that was adopted, or created when every
                        BareMetalHost skipped the check of the BMC's certificate. Metal3 may not
                        trust that certificate, so such a machine goes on without the check.
                      type: boolean
                  required:
                  - name
                  - ready
                  type: object
                type: array
              observedGeneration:
                description: |-
                  ObservedGeneration is the generation that the lists below describe. It
                  stays behind while the agent cannot provision at all.
                format: int64
                type: integer
              subnets:
                description: |-
                  Subnets are those in which the Vino has a bridge on the host. A network
                  outlives its spec while a domain uses it, and so must the bridge's lease.
                items:
                  type: string
                type: array
              warnings:
                description: Warnings are what the host could not do or check.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
