import { h, redraw, selecting } from "../dom.js";
import { powerState, state } from "../widgets.js";
import { bootTarget, fileName, modes, progress, targetName } from "../words.js";

const faint = (text) => h("span", { class: "faint" }, text);

// several shows the first of some values, and has them all in its tooltip.
function several(values, shorten = String) {
  if (values.length === 0) return faint("–");
  return h("span", { class: "several", title: values.join("\n") },
    h("span", {}, shorten(values[0])),
    values.length > 1 && faint(`+${values.length - 1}`));
}

function boot(machine) {
  const target = bootTarget(machine);
  if (target === "None") return faint(`${targetName(target)} · ${modes[machine.mode] ?? "?"}`);
  return [`${targetName(target)}, ${machine.override === "Once" ? "once" : "always"}`, faint(` · ${modes[machine.mode]}`)];
}

const power = (machine) => (machine.unreadable ? state("warn", "Unknown") : powerState(machine.power));

function media({ media, download }) {
  if (!download) return several(media, fileName);
  return h("span", { class: "several", title: `Downloading ${download.url}` }, h("span", {}, fileName(download.url)), faint(progress(download)));
}

const details = [
  { key: "power", title: "Power", draw: power },
  { key: "boot", title: "Boots from", draw: boot },
  { key: "media", title: "Media", draw: media },
  { key: "ip", title: "IP address", draw: (machine) => several(machine.nics.map((nic) => nic.address).filter(Boolean)) },
  { key: "mac", title: "MAC address", draw: (machine) => several(machine.nics.map((nic) => nic.mac)) },
];

export const headerRow = () =>
  h("div", { role: "row", class: "row head", "aria-rowindex": 1 },
    [{ key: "name", title: "Name" }, ...details].map(({ key, title }) => h("div", { role: "columnheader", class: key }, title)));

// machineRow keeps its link across updates, so that the link keeps the focus.
export function machineRow(id) {
  const link = h("a", { href: `#/machines/${id}` });
  const cells = details.map(({ key }) => h("div", { role: "cell", class: key }));
  const onclick = (event) => event.target !== link && !selecting() && link.click();
  const element = h("div", { role: "row", class: "row", onclick }, h("div", { role: "cell", class: "name" }, link), cells);
  function show(summary, { downloads, unreadable }) {
    const machine = { ...summary, download: downloads.findLast((download) => download.id === id), unreadable: unreadable[id] };
    element.classList.toggle("stale", Boolean(machine.unreadable));
    element.title = machine.unreadable ?? "";
    link.title = machine.name;
    redraw(link, machine.name, String);
    details.forEach(({ draw }, i) => redraw(cells[i], machine, draw));
  }
  return { element, link, show };
}
