<network>
  <name>management</name>
  <forward mode="route"/>
  <bridge name="vm-infra-bridge" stp="off" delay="0"/>
  <ip address="10.9.0.12" netmask="255.255.240.0">
    <dhcp>
      <range start="10.9.4.16" end="10.9.4.31"/>
      <bootp file="http://192.0.2.80:80/dualboot.ipxe"/>
    </dhcp>
  </ip>
</network>
