<domain type="kvm">
  <name>worker-0</name>
  <uuid>3c1c6f0e-55aa-4a1b-8c5d-0123456789ab</uuid>
  <memory unit="KiB">2097152</memory>
  <vcpu placement="static">1</vcpu>
  <cputune>
    <shares>8192</shares>
    <vcpupin vcpu="0" cpuset="5"/>
    <emulatorpin cpuset="5"/>
  </cputune>
  <os>
    <type arch="x86_64" machine="pc">hvm</type>
    <boot dev="hd"/>
  </os>
  <devices>
    <disk type="volume" device="disk">
      <driver name="qemu" type="qcow2" cache="none" discard="unmap"/>
      <source pool="vino-default" volume="worker-0"/>
      <target dev="vde" bus="virtio"/>
    </disk>
    <interface type="network">
      <mac address="52:54:00:09:00:03"/>
      <source network="management"/>
      <model type="virtio"/>
    </interface>
    <serial type="pty"/>
    <graphics type="vnc" autoport="yes" listen="0.0.0.0" passwd="hunter2">
      <listen type="address" address="0.0.0.0"/>
    </graphics>
  </devices>
</domain>
