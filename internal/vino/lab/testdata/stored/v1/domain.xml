<domain type='test'>
  <name>worker-0</name>
  <uuid>ad6ba5ef-492a-589b-bc72-dd0e058805ff</uuid>
  <metadata>
    <lab:mark xmlns:lab="urn:vino-bmc:provision" version="1">{"lab":"default/lab","name":"worker-0","uuid":"ad6ba5ef-492a-589b-bc72-dd0e058805ff","bmh":"default-lab-node1-worker-0","bootMode":"legacy","bootMAC":"02:00:00:00:00:01","pinned":true,"base":{"digest":"81d6c86b","elements":["clock"]},"nics":[{"mac":"02:00:00:00:00:01","address":"192.168.2.11/24","lease":"default-lab-node1-worker-0/pxe"}],"disks":[{"name":"root","spec":"worker-0","path":"/var/lib/libvirt/images/vino-default/worker-0","format":"qcow2","owned":true},{"name":"data","spec":"worker-0.data","path":"/var/lib/libvirt/images/vino-default/worker-0.data","format":"raw","owned":true}],"log":"/var/lib/libvirt/images/vino-default/worker-0-console.log"}</lab:mark>
  </metadata>
  <memory unit='KiB'>2097152</memory>
  <currentMemory unit='KiB'>2097152</currentMemory>
  <vcpu placement='static' cpuset='1'>1</vcpu>
  <cputune>
    <shares>8192</shares>
    <vcpupin vcpu='0' cpuset='1'/>
    <emulatorpin cpuset='1'/>
  </cputune>
  <numatune>
    <memory mode='preferred' nodeset='0'/>
  </numatune>
  <os>
    <type arch='i686' machine='q35'>hvm</type>
  </os>
  <features>
    <acpi/>
    <apic/>
  </features>
  <clock offset='localtime'/>
  <on_poweroff>destroy</on_poweroff>
  <on_reboot>restart</on_reboot>
  <on_crash>destroy</on_crash>
  <devices>
    <disk type='file' device='disk'>
      <driver name='qemu' type='qcow2' discard='unmap'/>
      <source file='/var/lib/libvirt/images/vino-default/worker-0'/>
      <target dev='vda' bus='virtio'/>
      <boot order='1'/>
    </disk>
    <disk type='file' device='disk'>
      <driver name='qemu' type='raw' discard='unmap'/>
      <source file='/var/lib/libvirt/images/vino-default/worker-0.data'/>
      <target dev='vdb' bus='virtio'/>
    </disk>
    <disk type='file' device='cdrom'>
      <driver name='qemu' type='raw'/>
      <target dev='sda' bus='sata'/>
      <readonly/>
      <address type='drive' controller='0' bus='0' target='0' unit='0'/>
    </disk>
    <controller type='pci' index='0' model='pcie-root'/>
    <controller type='pci' index='1' model='pcie-root-port'/>
    <controller type='pci' index='2' model='pcie-root-port'/>
    <controller type='pci' index='3' model='pcie-root-port'/>
    <controller type='pci' index='4' model='pcie-root-port'/>
    <controller type='pci' index='5' model='pcie-root-port'/>
    <controller type='pci' index='6' model='pcie-root-port'/>
    <controller type='pci' index='7' model='pcie-root-port'/>
    <controller type='pci' index='8' model='pcie-root-port'/>
    <controller type='pci' index='9' model='pcie-root-port'/>
    <controller type='pci' index='10' model='pcie-root-port'/>
    <controller type='pci' index='11' model='pcie-root-port'/>
    <controller type='sata' index='0'/>
    <interface type='network'>
      <mac address='02:00:00:00:00:01'/>
      <source network='pxe'/>
      <target dev='testnet0'/>
      <model type='virtio'/>
      <boot order='2'/>
    </interface>
    <serial type='pty'>
      <log file='/var/lib/libvirt/images/vino-default/worker-0-console.log' append='on'/>
      <target port='0'/>
    </serial>
    <console type='pty'>
      <log file='/var/lib/libvirt/images/vino-default/worker-0-console.log' append='on'/>
      <target type='serial' port='0'/>
    </console>
    <video>
      <model type='vga' vram='16384' heads='1' primary='yes'/>
    </video>
    <rng model='virtio'>
      <backend model='random'>/dev/urandom</backend>
    </rng>
  </devices>
</domain>
