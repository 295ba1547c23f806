import { get } from "../api.js";
import { poll } from "../async.js";
import { h, redraw } from "../dom.js";
import { card } from "../widgets.js";
import { bytes, count, modes, sentence } from "../words.js";

// A machine's own BMC opens, or fails to, without the machine changing.
const endpointGap = 5000;

const code = (text) => h("code", {}, text);

// line joins what is known about one thing.
const line = (...facts) => h("div", {}, facts.filter(Boolean).flatMap((fact, i) => [i > 0 && h("span", { class: "faint" }, " · "), fact]));

// ownAddresses reads a manager's NetworkProtocol, which has a HostName only if the machine has a BMC of its own.
export function ownAddresses({ HostName, HTTP, HTTPS, IPMI }) {
  const host = HostName?.includes(":") ? `[${HostName}]` : HostName;
  const at = (scheme, { ProtocolEnabled, Port } = {}) => host && ProtocolEnabled && `${scheme}${host}:${Port}`;
  return { redfish: at("https://", HTTPS) || at("http://", HTTP), ipmi: at("", IPMI) };
}

function facts({ root, nics, storage, secureBoot, addresses, protocols }) {
  const { redfish, ipmi } = ownAddresses(protocols);
  const problem = protocols.Description && h("div", { class: "warn" }, sentence(protocols.Description));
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
    "Own BMC": (redfish || problem) && [redfish && code(redfish), problem],
    IPMI: ipmi && code(ipmi),
  };
}

const entries = (system) => Object.entries(facts(system))
  .filter(([, value]) => value)
  .map(([name, value]) => [h("dt", {}, name), h("dd", {}, value.length === 0 ? "None" : value)]);

export function inventoryCard({ fleet, id, signal }) {
  const list = h("dl");
  let system = {};
  let protocols = {};

  function draw() {
    if (!system.root?.MemorySummary || signal.aborted) return; // A stuck machine gives no details.
    const addresses = Object.fromEntries(fleet.find(id).nics.map((nic) => [nic.mac, nic.address]));
    const now = entries({ ...system, addresses, protocols });
    // Most changes of a system leave this text, and so a selection in it, as it is.
    redraw(list, now.flat().map((element) => element.textContent), () => now);
  }

  function showSystem(latest) {
    system = latest;
    draw();
  }

  poll(endpointGap, signal, async () => {
    // The banner already tells of a service or a machine that does not answer.
    protocols = await get(`/redfish/v1/Managers/${id}/NetworkProtocol`, signal).catch(() => protocols);
    draw();
  });
  return { element: card("inventory", "Inventory", null, list), showSystem };
}
