"""Drives an iDRAC with sushy's Dell code. Usage: dell.py URL USER PASSWORD boot IMAGE | reset"""
import sys

import sushy

url, user, password, task, *args = sys.argv[1:]
root = sushy.Sushy(url, username=user, password=password, verify=False)
system = root.get_system()
manager = system.managers[0]
dell = manager.get_oem_extension("Dell")

if task == "reset":
    dell.reset_idrac(ready_wait_time=0)
    sys.exit()

macs = {nic.identity: nic.mac_address for nic in system.ethernet_interfaces.get_members()}
assert dell.get_pxe_port_macs_bios(macs) == list(macs.values()), macs
assert dell.lifecycle_service.is_idrac_ready()
assert system.get_oem_extension("Dell").clear_foreign_config() == []

system.bios.set_attributes({"NumCores": 4}, apply_time=sushy.ApplyTime.ON_RESET)
[job] = dell.job_collection.get_unfinished_jobs()
[staged] = [t for t in root.get_task_service().tasks.get_members() if t.identity == job]
assert staged.get_oem_extension("Dell").job_type.value == "BIOSConfiguration"
dell.job_service.delete_jobs()
assert dell.job_collection.get_unfinished_jobs() == []

cd = next(m for m in system.virtual_media.get_members() if sushy.VIRTUAL_MEDIA_CD in m.media_types)
cd.insert_media(args[0])
dell.set_virtual_boot_device(sushy.VIRTUAL_MEDIA_CD, persistent=False, system=system)
system.reset_system(sushy.RESET_ON)
