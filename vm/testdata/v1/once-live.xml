<domain type='qemu' id='1'>
  <name>node</name>
  <uuid>7c1d2e90-55aa-4b10-9c3e-0000000000a1</uuid>
  <metadata>
    <bmc xmlns="urn:vino-bmc:bmc" version="1" generation="3" oneTime="true" target="Cd" override="Once">
      <uefi>&lt;os firmware="efi"&gt;&lt;firmware&gt;
      &lt;feature enabled="no" name="secure-boot"/&gt;
    &lt;/firmware&gt;&lt;/os&gt;</uefi>
      <media slot="cd" drive="sda" path="/var/lib/libvirt/images/default/vino-bmc-media-3pvz5z64hnexsjim.img" url="http://127.0.0.1:18731/a.iso"/>
    </bmc>
  </metadata>
  <memory unit='KiB'>262144</memory>
  <currentMemory unit='KiB'>262144</currentMemory>
  <vcpu placement='static'>1</vcpu>
  <os>
    <type arch='x86_64' machine='pc-q35-7.2'>hvm</type>
  </os>
  <features>
    <acpi/>
  </features>
  <cpu mode='custom' match='exact' check='full'>
    <model fallback='forbid'>qemu64</model>
    <feature policy='require' name='hypervisor'/>
    <feature policy='require' name='lahf_lm'/>
  </cpu>
  <clock offset='utc'/>
  <on_poweroff>destroy</on_poweroff>
  <on_reboot>restart</on_reboot>
  <on_crash>destroy</on_crash>
  <devices>
    <emulator>/usr/bin/qemu-system-x86_64</emulator>
    <disk type='file' device='disk'>
      <driver name='qemu' type='raw'/>
      <source file='/var/lib/libvirt/images/disk.raw' index='2'/>
      <backingStore/>
      <target dev='vda' bus='virtio'/>
      <boot order='2'/>
      <alias name='virtio-disk0'/>
      <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
    </disk>
    <disk type='file' device='cdrom'>
      <driver name='qemu' type='raw'/>
      <source file='/var/lib/libvirt/images/default/vino-bmc-media-3pvz5z64hnexsjim.img' index='1'/>
      <backingStore/>
      <target dev='sda' bus='sata'/>
      <readonly/>
      <boot order='1'/>
      <alias name='sata0-0-0'/>
      <address type='drive' controller='0' bus='0' target='0' unit='0'/>
    </disk>
    <controller type='usb' index='0' model='none'>
      <alias name='usb'/>
    </controller>
    <controller type='sata' index='0'>
      <alias name='ide'/>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
    </controller>
    <controller type='pci' index='0' model='pcie-root'>
      <alias name='pcie.0'/>
    </controller>
    <memballoon model='none'/>
  </devices>
</domain>
