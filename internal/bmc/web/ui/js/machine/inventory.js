import { h, redraw } from "../dom.js";
import { card } from "../widgets.js";
import { bytes, count, modes } from "../words.js";

const code = (text) => h("code", {}, text);

// line joins what is known about one thing.
const line = (...facts) => h("div", {}, facts.filter(Boolean).flatMap((fact, i) => [i > 0 && h("span", { class: "faint" }, " · "), fact]));

function facts({ root, nics, storage, secureBoot, addresses }) {
  const cpus = root.ProcessorSummary;
  const nic = ({ MACAddress, Description, LinkStatus, VLAN }) => line(
    addresses[MACAddress] && code(addresses[MACAddress]), code(MACAddress), Description,
    VLAN && `VLAN ${VLAN.VLANId}`, LinkStatus === "LinkDown" && "link down");
  const disks = (bus) => bus.Devices.map((disk) => line(code(disk.Name), disk.CapacityBytes && bytes(disk.CapacityBytes), bus.Name));
  return {
    Processors: line(count(cpus.LogicalProcessorCount, "vCPU"), cpus.Model),
    Memory: line(bytes(root.MemorySummary.TotalSystemMemoryGiB * 2 ** 30)),
    Disks: storage?.Members.flatMap(disks),
    Network: nics?.Members.map(nic),
    Firmware: line(modes[root.Boot.BootSourceOverrideMode], secureBoot?.SecureBootEnable && "secure boot"),
    "Boot order": root.Boot.BootOrder?.length > 0 && line(...root.Boot.BootOrder.map(code)),
    Model: line(root.Manufacturer, root.Model),
    Serial: root.SerialNumber !== root.UUID && code(root.SerialNumber),
    "Asset tag": root.AssetTag,
    UUID: code(root.UUID),
    Redfish: code(location.origin + root["@odata.id"]),
  };
}

const entries = (system) => Object.entries(facts(system))
  .filter(([, value]) => value)
  .map(([name, value]) => [h("dt", {}, name), h("dd", {}, value.length === 0 ? "None" : value)]);

export function inventoryCard({ fleet, id }) {
  const list = h("dl");
  function showSystem({ root, nics, storage, secureBoot }) {
    const addresses = Object.fromEntries(fleet.find(id).nics.map((nic) => [nic.mac, nic.address]));
    const now = root && entries({ root, nics, storage, secureBoot, addresses });
    // Most changes of a system leave this text, and so a selection in it, as it is.
    if (now) redraw(list, now.flat().map((element) => element.textContent), () => now);
  }
  return { element: card("inventory", "Inventory", null, list), showSystem };
}
