---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: vinoes.airship.airshipit.org
spec:
  group: airship.airshipit.org
  names:
    kind: Vino
    listKind: VinoList
    plural: vinoes
    singular: vino
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.hosts
      name: Hosts
      type: integer
    - jsonPath: .status.readyHosts
      name: Hosts-Ready
      type: integer
    - jsonPath: .status.bareMetalHosts
      name: BMHs
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          Vino describes a lab: the virtual machines that each selected host runs,
          their networks, and the BMC through which Metal3 manages them.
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
            description: Spec is the lab as it should be.
            properties:
              bmc:
                description: BMC says how Metal3 reaches the BMC.
                properties:
                  disableCertificateVerification:
                    description: |-
                      DisableCertificateVerification is passed on to the BareMetalHosts. By
                      default, a new one skips verification only if the BMC serves a
                      self-signed certificate that vino-bmc made.
                    type: boolean
                  driver:
                    description: |-
                      Driver is "redfish", the default, which boots over the network,
                      "redfish-virtualmedia", which boots from a virtual CD, or "ipmi", which
                      boots over the network and needs machinePorts or machineAddresses.
                    enum:
                    - redfish
                    - redfish-virtualmedia
                    - ipmi
                    type: string
                  ipmi:
                    description: |-
                      IPMI also serves IPMI on each machine's port, or on port 623 of its
                      address, with a generated password. The ipmi driver implies it.
                    type: boolean
                  machineAddresses:
                    description: |-
                      MachineAddresses gives each machine a BMC of its own, on an address of
                      this CIDR. Its host must have that address.
                    type: string
                  machineCredentials:
                    description: |-
                      MachineCredentials gives each BareMetalHost a generated Redfish account
                      that reaches only its own machine, in place of bmcCredentials.
                    type: boolean
                  machinePorts:
                    description: |-
                      MachinePorts gives each machine a BMC of its own, on a port of this range
                      on its host, such as "6230-6329".
                    pattern: ^([0-9]+ *- *[0-9]+)?$
                    type: string
                  port:
                    description: Port is the BMC's TCP port on each host. The default
                      is 8000.
                    maximum: 65535
                    minimum: 1
                    type: integer
                  tls:
                    description: TLS serves the BMC over HTTPS.
                    type: boolean
                type: object
              bmcCredentials:
                description: BMCCredentials is the account that the BMC accepts and
                  Metal3 is given.
                properties:
                  password:
                    description: Password is the account's password, of at most 72
                      bytes.
                    maxLength: 72
                    type: string
                  secretRef:
                    description: |-
                      SecretRef names a Secret with the keys "username" and "password". Its
                      namespace defaults to the Vino's.
                    properties:
                      name:
                        description: Name is the object's name.
                        type: string
                      namespace:
                        description: Namespace is the object's namespace.
                        type: string
                    type: object
                  username:
                    description: |-
                      Username is the account's name. With secretRef, it is used when the
                      Secret has no "username" key.
                    pattern: ^[^:]*$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give username and password, or secretRef
                  rule: has(self.secretRef) || (has(self.username) && has(self.password))
              configuration:
                description: Configuration says how machines use the host's CPUs.
                properties:
                  cpuExclude:
                    description: |-
                      CPUExclude lists host CPUs that no machine may use, such as "0-4,54-60".
                      Without it, nothing is pinned.
                    pattern: ^[0-9, -]*$
                    type: string
                  cpuPolicy:
                    description: |-
                      CPUPolicy applies with cpuExclude. With "dedicated", the default, each
                      machine has its own CPUs within one NUMA node. With "shared", all
                      machines run on all the CPUs that are left.
                    enum:
                    - dedicated
                    - shared
                    type: string
                  redfishCredentialSecret:
                    description: |-
                      RedfishCredentialSecret is accepted and ignored. Use
                      bmcCredentials.secretRef.
                    properties:
                      name:
                        description: Name is the object's name.
                        type: string
                      namespace:
                        description: Namespace is the object's namespace.
                        type: string
                    type: object
                type: object
              daemonSetOptions:
                description: DaemonSetOptions shapes the pods that run on the hosts.
                properties:
                  libvirtImage:
                    description: |-
                      LibvirtImage adds a libvirtd container. Without it, the host's own
                      libvirtd is used.
                    type: string
                  namespacedName:
                    description: |-
                      Template names a ConfigMap in the controller's namespace whose key
                      "template" holds a DaemonSet. Without it, a built-in one is used.
                    properties:
                      name:
                        description: Name is the object's name.
                        type: string
                      namespace:
                        description: Namespace is the object's namespace.
                        type: string
                    type: object
                  nodeAnnotatorImage:
                    description: NodeAnnotatorImage replaces the labeler's image in
                      a custom template.
                    type: string
                  sushyImage:
                    description: SushyImage replaces the image of the agent, which
                      serves the BMC.
                    type: string
                  vinoBuilderImage:
                    description: VinoBuilderImage replaces the builder's image in
                      a custom template.
                    type: string
                type: object
              managementPhysicalInterfaceName:
                description: |-
                  ManagementPhysicalInterfaceName is accepted and ignored. Use
                  networks[].physicalInterface.
                type: string
              networks:
                description: Networks are the subnets from which machines get their
                  addresses.
                items:
                  description: Network is a subnet from which machines get their addresses.
                  properties:
                    allocationStart:
                      description: AllocationStart is the older name of staticAllocationStart.
                      pattern: ^[0-9A-Fa-f.:]*$
                      type: string
                    allocationStop:
                      description: AllocationStop is the older name of staticAllocationStop.
                      pattern: ^[0-9A-Fa-f.:]*$
                      type: string
                    bridgeName:
                      description: |-
                        BridgeName names the bridge to create. The default is vm-infra-bridge,
                        or a generated name when that is taken.
                      pattern: ^[A-Za-z0-9_.-]{0,15}$
                      type: string
                    dhcpAllocationStart:
                      description: |-
                        DHCPAllocationStart is the first address of an IPv4 range that is cut
                        into one DHCP block per host. Without a range, there is no DHCP.
                      pattern: ^[0-9.]*$
                      type: string
                    dhcpAllocationStop:
                      description: DHCPAllocationStop is the last address of that
                        range.
                      pattern: ^[0-9.]*$
                      type: string
                    dns_servers:
                      description: DNSServers go into the machines' network data.
                      items:
                        type: string
                      type: array
                    firewalldZone:
                      description: |-
                        FirewalldZone is the firewalld zone of that bridge. The default is
                        libvirt's own, which rejects the machines' calls to most ports of the host.
                      pattern: ^[A-Za-z0-9_.-]{0,63}$
                      type: string
                    forward:
                      description: Forward is how that network reaches beyond its
                        host. The default is routed.
                      enum:
                      - routed
                      - nat
                      - isolated
                      type: string
                    instanceSubnet:
                      description: |-
                        InstanceSubnet is accepted and ignored. Use dhcpAllocationStart and
                        dhcpAllocationStop.
                      type: string
                    instanceSubnetBitStep:
                      description: |-
                        InstanceSubnetBitStep gives each DHCP block 2^n addresses. It is not a
                        prefix length. The default is 4.
                      maximum: 16
                      minimum: 0
                      type: integer
                    libvirtTemplate:
                      description: |-
                        LibvirtTemplate is "management" for a libvirt network with its own
                        bridge, which is also the default when there is no vmBridge.
                      type: string
                    macPrefix:
                      description: |-
                        MACPrefix is the first MAC to hand out, written in full. The default is
                        02:00:00:00:00:00. It cannot change while the subnet has leases.
                      pattern: ^(([0-9A-Fa-f]{2}[:.-]?){6})?$
                      type: string
                    name:
                      description: Name is what interfaces refer to, and the name
                        of the libvirt network.
                      pattern: ^[A-Za-z0-9_.-]{1,63}$
                      type: string
                    physicalInterface:
                      description: |-
                        PhysicalInterface is a host NIC to add to that bridge, if the operator
                        allows it.
                      pattern: ^[A-Za-z0-9_.-]{0,15}$
                      type: string
                    routes:
                      description: Routes go into the machines' network data.
                      items:
                        description: Route is a static route of a machine.
                        properties:
                          gateway:
                            description: |-
                              Gateway is the next hop. "$vinobridge" and "$vino.nodebridgegw" stand for
                              the address of the bridge on the machine's host.
                            type: string
                          netmask:
                            description: Netmask is the destination's mask, such as
                              255.255.255.0.
                            type: string
                          network:
                            description: 'Network is the destination: an address,
                              or a CIDR when netmask is omitted.'
                            type: string
                        type: object
                      type: array
                    staticAllocationStart:
                      description: StaticAllocationStart is the first address that
                        may be leased.
                      pattern: ^[0-9A-Fa-f.:]*$
                      type: string
                    staticAllocationStop:
                      description: StaticAllocationStop is the last address that may
                        be leased.
                      pattern: ^[0-9A-Fa-f.:]*$
                      type: string
                    subnet:
                      description: Subnet is an IPv4 or IPv6 CIDR. It may have host
                        bits set.
                      pattern: ^[0-9A-Fa-f.:]+/[0-9]{1,3}$
                      type: string
                    type:
                      description: Type is passed to network-data templates.
                      type: string
                  type: object
                maxItems: 64
                type: array
              nodeLabelKeysToCopy:
                description: |-
                  NodeLabelKeysToCopy lists the host's labels that its BareMetalHosts get
                  too. A label that the host lacks is copied with an empty value.
                items:
                  type: string
                type: array
              nodeSelector:
                description: NodeSelector picks the hosts. Without it, every node
                  is a host.
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: MatchLabels are the labels that a node must have.
                    type: object
                type: object
              nodes:
                description: Nodes are the roles of the lab. Every host runs every
                  role.
                items:
                  description: 'NodeSet is a role: a number of like machines on each
                    host.'
                  properties:
                    bmhLabels:
                      additionalProperties:
                        type: string
                      description: BMHLabels are put on the BareMetalHosts, over all
                        other labels.
                      type: object
                    bootInterfaceName:
                      description: |-
                        BootInterfaceName is the interface whose MAC is the boot MAC. The
                        default is the first.
                      type: string
                    bootMode:
                      description: |-
                        BootMode is the firmware that a machine is created with. The default is
                        legacy on x86 and UEFI elsewhere. Afterwards the BMC owns the firmware.
                        A UEFISecureBoot machine starts with secure boot off, for Ironic to turn on.
                      enum:
                      - legacy
                      - UEFI
                      - UEFISecureBoot
                      type: string
                    count:
                      description: Count is the number of machines on each host.
                      maximum: 10000
                      minimum: 0
                      type: integer
                    diskDrives:
                      description: |-
                        DiskDrives is one disk or a list of disks, each with name, type (qcow2
                        or raw), path and options (sizeGb, sparse). The default is one disk of
                        the flavor's size.
                      x-kubernetes-preserve-unknown-fields: true
                    enableVNC:
                      description: EnableVNC adds a VNC display with a random password.
                      type: boolean
                    labels:
                      description: Labels is the older form of bmhLabels.
                      properties:
                        vmFlavor:
                          additionalProperties:
                            type: string
                          description: VMFlavor holds labels for the BareMetalHosts.
                          type: object
                      type: object
                    libvirtTemplate:
                      description: |-
                        LibvirtTemplate names a ConfigMap whose key "template" holds
                        the domain XML that machines start from. Its namespace defaults to the
                        Vino's.
                      properties:
                        name:
                          description: Name is the object's name.
                          type: string
                        namespace:
                          description: Namespace is the object's namespace.
                          type: string
                      type: object
                    name:
                      description: |-
                        Name is the role. Its machines are named <name>-0, <name>-1 and so on,
                        and take their size from the flavor of this name.
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      type: string
                    networkDataTemplate:
                      description: |-
                        NetworkDataTemplate names a Secret whose key "template" holds a Go
                        template of the network data. Its namespace defaults to the Vino's.
                        Without it, machines get OpenStack's network_data.json.
                      properties:
                        name:
                          description: Name is the object's name.
                          type: string
                        namespace:
                          description: Namespace is the object's namespace.
                          type: string
                      type: object
                    networkInterfaces:
                      description: NetworkInterfaces are the machine's NICs, in order.
                      items:
                        description: NetworkInterface is a NIC of a machine.
                        properties:
                          mtu:
                            description: MTU is the interface's MTU.
                            maximum: 65535
                            minimum: 0
                            type: integer
                          name:
                            description: Name is the interface's name in the network
                              data.
                            type: string
                          network:
                            description: |-
                              Network names the entry of spec.networks that gives the address. Only
                              an interface of type user may omit it.
                            type: string
                          options:
                            additionalProperties:
                              type: string
                            description: |-
                              Options are passed to network-data templates. Three also act on the
                              machine: bridgeName (an existing bridge), vlan (a tag) and pf (the
                              physical functions of an sriov-bond, separated by commas).
                            type: object
                          type:
                            description: Type is network (the default), bridge, user
                              or sriov-bond.
                            type: string
                        type: object
                      maxItems: 16
                      type: array
                    profile:
                      description: |-
                        Profile lets each machine's own BMC imitate a vendor's, and names that
                        vendor in a new machine's SMBIOS strings. It needs bmc.machinePorts or
                        bmc.machineAddresses.
                      enum:
                      - idrac9
                      - supermicro
                      - ilo5
                      type: string
                    resources:
                      description: Resources overrides the flavor, field by field.
                      properties:
                        hugepages:
                          description: Hugepages backs the memory with the host's
                            1 GiB pages.
                          type: boolean
                        memory:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Memory is a number of GiB, or a quantity such
                            as "1536Mi".
                          x-kubernetes-int-or-string: true
                        rootSize:
                          description: RootSize is the size in decimal GB of a disk
                            that states none.
                          minimum: 1
                          type: integer
                        vcpus:
                          description: VCPUs is the number of virtual CPUs.
                          minimum: 1
                          type: integer
                      type: object
                    rootDeviceName:
                      description: |-
                        RootDeviceName is the root device hint. The default is /dev/vda. A name
                        such as /dev/sda puts the disks on a SCSI bus.
                      type: string
                  type: object
                maxItems: 256
                type: array
              pxeBootImageEFIFile:
                description: |-
                  PXEBootImageEFIFile is the iPXE program that UEFI firmware fetches from
                  that server by TFTP. The default is snponly-x86_64.efi or snponly-arm64.efi.
                pattern: ^[A-Za-z0-9_./~+-]{0,100}$
                type: string
              pxeBootImageHost:
                description: |-
                  PXEBootImageHost is the server in the boot URL that DHCP offers. The
                  default is the host's own IPv4 address.
                type: string
              pxeBootImageHostPort:
                description: PXEBootImageHostPort is the port in that URL. The default
                  is 80.
                maximum: 65535
                minimum: 0
                type: integer
              pxeBootImagePath:
                description: |-
                  PXEBootImagePath is the iPXE script's path in that URL. The default is
                  /boot.ipxe, but a network that offers /dualboot.ipxe keeps it.
                pattern: ^[A-Za-z0-9_./~+-]{0,100}$
                type: string
              vmBridge:
                description: |-
                  VMBridge is a bridge that exists on every host. Networks without a
                  libvirtTemplate attach to it.
                pattern: ^[A-Za-z0-9_.-]{0,15}$
                type: string
            required:
            - bmcCredentials
            type: object
          status:
            description: Status is the lab as the controller last saw it.
            properties:
              bareMetalHosts:
                description: BareMetalHosts is the number of the lab's BareMetalHosts
                  that exist.
                type: integer
              conditions:
                description: Conditions are Ready, ConfigMapReady, DaemonSetReady
                  and BMHReady.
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
              configMapRef:
                description: ConfigMapRef names the ConfigMap that holds the spec,
                  without the password.
                properties:
                  apiVersion:
                    description: API version of the referent.
                    type: string
                  fieldPath:
                    description: |-
                      If referring to a piece of an object instead of an entire object, this string
                      should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                      For example, if the object reference is to a container within a pod, this would take on a value like:
                      "spec.containers{name}" (where "name" refers to the name of the container that triggered
                      the event) or if no container name is specified "spec.containers[2]" (container with
                      index 2 in this pod). This syntax is chosen only to have some well-defined way of
                      referencing a part of an object.
                    type: string
                  kind:
                    description: |-
                      Kind of the referent.
                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                    type: string
                  name:
                    description: |-
                      Name of the referent.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                    type: string
                  namespace:
                    description: |-
                      Namespace of the referent.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                    type: string
                  resourceVersion:
                    description: |-
                      Specific resourceVersion to which this reference is made, if any.
                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                    type: string
                  uid:
                    description: |-
                      UID of the referent.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              daemonSet:
                description: |-
                  DaemonSet is the status of the agents' DaemonSet. It is absent until
                  Kubernetes has observed the DaemonSet's latest generation.
                properties:
                  collisionCount:
                    description: CollisionCount is the number of hash collisions among
                      the DaemonSet's revisions.
                    format: int32
                    type: integer
                  conditions:
                    description: Conditions are the DaemonSet's own.
                    items:
                      description: DaemonSetCondition describes the state of a DaemonSet
                        at a certain point.
                      properties:
                        lastTransitionTime:
                          description: Last time the condition transitioned from one
                            status to another.
                          format: date-time
                          type: string
                        message:
                          description: A human readable message indicating details
                            about the transition.
                          type: string
                        reason:
                          description: The reason for the condition's last transition.
                          type: string
                        status:
                          description: Status of the condition, one of True, False,
                            Unknown.
                          type: string
                        type:
                          description: Type of DaemonSet condition.
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  currentNumberScheduled:
                    description: CurrentNumberScheduled is the number of those that
                      have a pod.
                    format: int32
                    type: integer
                  desiredNumberScheduled:
                    description: DesiredNumberScheduled is the number of nodes that
                      should run an agent.
                    format: int32
                    type: integer
                  numberAvailable:
                    description: NumberAvailable is the number whose pod has been
                      ready for minReadySeconds.
                    format: int32
                    type: integer
                  numberMisscheduled:
                    description: NumberMisscheduled is the number of nodes that run
                      an agent but should not.
                    format: int32
                    type: integer
                  numberReady:
                    description: NumberReady is the number whose pod is ready.
                    format: int32
                    type: integer
                  numberUnavailable:
                    description: NumberUnavailable is the number that have no available
                      pod.
                    format: int32
                    type: integer
                  observedGeneration:
                    description: ObservedGeneration is the generation of the DaemonSet
                      that the rest describes.
                    format: int64
                    type: integer
                  updatedNumberScheduled:
                    description: UpdatedNumberScheduled is the number whose pod has
                      the latest template.
                    format: int32
                    type: integer
                required:
                - collisionCount
                - currentNumberScheduled
                - desiredNumberScheduled
                - numberAvailable
                - numberMisscheduled
                - numberReady
                - numberUnavailable
                - observedGeneration
                - updatedNumberScheduled
                type: object
              failingHosts:
                description: |-
                  FailingHosts says why the first few of the other hosts are not ready.
                  Those that need attention come before those that only need time.
                items:
                  description: FailingHost is a host that is not ready.
                  properties:
                    message:
                      description: Message is the cause, in the words of whatever
                        found it.
                      type: string
                    name:
                      description: Name is the node's name.
                      type: string
                    reason:
                      description: Reason is the kind of cause, such as Unschedulable
                        or HostConflict.
                      type: string
                  required:
                  - message
                  - name
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              hosts:
                description: Hosts is the number of nodes that have, or should have,
                  the lab's machines.
                type: integer
              readyHosts:
                description: ReadyHosts is the number of hosts with nothing left to
                  do.
                type: integer
              stateOwner:
                description: |-
                  StateOwner is the UID with which agents mark their Redfish accounts and
                  subscriptions, so that no later Vino inherits them. It is empty for a Vino
                  whose agents first ran without such a mark.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
