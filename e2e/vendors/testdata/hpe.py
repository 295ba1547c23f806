"""Drives an iLO with proliantutils. Usage: hpe.py HOST:PORT USER PASSWORD boot IMAGE | stop"""
import sys

from proliantutils.redfish.redfish import RedfishOperations

address, user, password, task, *args = sys.argv[1:]
ilo = RedfishOperations(address, user, password)
assert "Gen10" in ilo.get_product_name()

if task == "boot":
    assert ilo.get_host_post_state() == "PowerOff"
    assert ilo.get_essential_properties()["properties"]["cpu_arch"] == "x86_64"
    ilo.set_pending_boot_mode("uefi")
    assert ilo.get_persistent_boot_device() == "HDD"
    ilo.set_pending_boot_mode("legacy")
    assert ilo.get_pending_boot_mode() == "LEGACY"
    ilo.insert_virtual_media(args[0], "CDROM")
    ilo.set_vm_status("CDROM", "BOOT_ONCE")
    ilo.press_pwr_btn()
    assert ilo.get_host_post_state() == "FinishedPost"
else:
    ilo.hold_pwr_btn()
    assert ilo.get_host_power_status() == "OFF"
    ilo.eject_virtual_media("CDROM")
