- name: flaky
  description: Passing faults that Ironic retries.
  rules:
    - {method: GET, path: "/redfish/v1/Systems/{system}", status: 503, every: 7, count: 3}
    # Older Ironic does not repeat every dropped read of a system, but does this one.
    - {method: GET, path: /redfish/v1/, drop: before, count: 1}
    - {method: GET, path: "/redfish/v1/Systems/{system}", expireSessions: true, every: 13, count: 2}
    - {method: POST, path: "*/VirtualMedia.InsertMedia", status: 500, count: 2}
    - {delay: 300ms, probability: 0.1, seed: 1}
    - {powerDelay: 3s, count: 2}

- name: busy
  description: The next three reads of a system are answered with 503.
  rules:
    - {method: GET, path: "/redfish/v1/Systems/{system}", status: 503, count: 3}

- name: expiring-sessions
  description: All sessions end at every tenth read.
  rules:
    - {method: GET, expireSessions: true, every: 10}

- name: lost-replies
  description: The next power change and the next insert take effect, but their answers are lost.
  rules:
    - {method: POST, path: "*/ComputerSystem.Reset", drop: after, count: 1}
    - {method: POST, path: "*/VirtualMedia.InsertMedia", drop: after, count: 1}

- name: in-post
  description: As during a power-on self-test, the next two boot changes and power-ons are refused.
  rules:
    - method: PATCH
      path: "/redfish/v1/Systems/{system}"
      status: 400
      messageId: iLO.2.15.UnableToModifyDuringSystemPOST
      message: The system is in POST (UnableToModifyDuringSystemPOST).
      count: 2
    - {resetType: "On", status: 409, messageId: ActionParameterValueConflict, count: 2}

- name: picky-media
  description: The next insert is refused for want of a TransferProtocolType.
  rules:
    - method: POST
      path: "*/VirtualMedia.InsertMedia"
      status: 400
      messageId: Base.1.5.ActionParameterMissing # Older Ironic knows no other version.
      message: VirtualMedia.InsertMedia needs the parameter TransferProtocolType.
      property: TransferProtocolType
      count: 1

- name: slow-power
  description: Each power change is acknowledged, and happens 20 seconds later.
  rules:
    - {powerDelay: 20s}

- name: stuck-power-on
  description: Each power-on is acknowledged, and the machine stays off.
  rules:
    - {resetType: ["On", ForceOn], ignorePower: true}

- name: no-ramdisk
  description: The simulated ramdisk never comes up.
  rules:
    - {ramdisk: boot, hang: true}

- name: silent-ramdisk
  description: The simulated ramdisk finds its node, and then sends no heartbeat.
  rules:
    - {ramdisk: heartbeat, hang: true}

- name: slow-ramdisk
  description: The simulated ramdisk takes about as long as a real one to boot and to write an image.
  rules:
    - {ramdisk: boot, delay: 1m}
    - {ramdisk: step, step: write_image, delay: 2m}

- name: bad-disk
  description: The next image that a simulated ramdisk writes meets an I/O error.
  rules:
    - {ramdisk: step, step: write_image, fail: "Input/output error", count: 1}

- name: stuck-cleaning
  description: The next erasing of a simulated machine's disks never ends.
  rules:
    - {ramdisk: step, step: erase_devices_metadata, hang: true, count: 1}

- name: idrac-busy
  description: An iDRAC refuses the next import while a job runs, and the next two power changes while it is busy.
  rules:
    - {method: POST, path: "*.ImportSystemConfiguration", status: 503, messageId: IDRAC.2.8.RAC0679, message: A job is running., count: 1}
    - {method: POST, path: "*/ComputerSystem.Reset", status: 400, messageId: IDRAC.2.8.SYS518, message: The iDRAC is busy (SYS518)., count: 2}

- name: idrac-slow-eject
  description: After the next eject, an iDRAC shows its media as inserted for two reads, and answers an insert with 500.
  rules:
    - {after: "*/VirtualMedia.EjectMedia", method: GET, path: "*/VirtualMedia/{device}", show: {Inserted: true}, count: 2}
    - {after: "*/VirtualMedia.EjectMedia", method: POST, path: "*/VirtualMedia.InsertMedia", status: 500, count: 1}

- name: ilo-unknown-power
  description: After the next power change, an iLO reports the power state as Reset, then Unknown, then null.
  rules:
    - {after: "*/ComputerSystem.Reset", method: GET, path: "/redfish/v1/Systems/{system}", show: {PowerState: Reset}, count: 1}
    - {after: "*/ComputerSystem.Reset", method: GET, path: "/redfish/v1/Systems/{system}", show: {PowerState: Unknown}, count: 1}
    - {after: "*/ComputerSystem.Reset", method: GET, path: "/redfish/v1/Systems/{system}", show: {PowerState: null}, count: 1}

- name: ilo-settling
  description: As just after a power change, an iLO refuses the next two.
  rules:
    - method: POST
      path: "*/ComputerSystem.Reset"
      status: 400
      messageId: iLO.2.15.InvalidOperationForSystemState
      message: The iLO is still changing the power (InvalidOperationForSystemState).
      count: 2

- name: supermicro-unlicensed
  description: A Supermicro without a licence denies its secure boot resource.
  rules:
    - path: "*/SecureBoot"
      status: 403
      messageId: SMC.1.0.OemLicenseNotPassed
      message: This needs a licence (OemLicenseNotPassed).
