<network>
  <name>pxe</name>
  <uuid>df9d755b-6bc8-44ea-a63d-664911bfc82e</uuid>
  <metadata>
    <lab:mark xmlns:lab="urn:vino-bmc:provision" version="1">{"labs":["default/lab"]}</lab:mark>
  </metadata>
  <forward mode='route'/>
  <bridge name='vm-infra-bridge' stp='off' delay='0'/>
  <mac address='02:00:00:00:00:00'/>
  <ip family='ipv4' address='192.168.2.10' prefix='24'>
    <dhcp>
      <range start='192.168.2.64' end='192.168.2.79'/>
      <bootp file='http://192.0.2.1:80/dualboot.ipxe'/>
    </dhcp>
  </ip>
</network>
