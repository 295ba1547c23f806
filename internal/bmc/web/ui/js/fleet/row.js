import { h, redraw, selecting } from "../dom.js";
import { powerState } from "../widgets.js";
import { bootTarget, fileName, modes, targets } from "../words.js";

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
  if (target === "None") return faint(`${targets.None} · ${modes[machine.mode]}`);
  return [`${targets[target]}, ${machine.override === "Once" ? "once" : "always"}`, faint(` · ${modes[machine.mode]}`)];
}

const details = [
  { key: "power", title: "Power", draw: (machine) => powerState(machine.power) },
  { key: "boot", title: "Boots from", draw: boot },
  { key: "media", title: "Media", draw: (machine) => several(machine.media, fileName) },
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
  let shown;
  function show(machine) {
    if (machine === shown) return;
    shown = machine;
    link.textContent = link.title = machine.name;
    details.forEach(({ draw }, i) => redraw(cells[i], machine, draw));
  }
  return { element, link, show };
}
