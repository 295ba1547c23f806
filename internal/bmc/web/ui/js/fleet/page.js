import { fill, h, redraw } from "../dom.js";
import { button, empty, icon } from "../widgets.js";
import { search } from "./search.js";
import { machineTable } from "./table.js";

// listAddress is the list as the user last had it, listScroll how far down, and
// listFocus the machine that was opened from it.
export let listAddress = "#/";
let listScroll = 0;
let listFocus;

const powers = ["All", "On", "Off", "Paused"];

export function showFleet(main, { fleet, signal }, parameters) {
  let power = powers.find((name) => name === parameters.get("power")) ?? "All";
  let shown = [];

  const query = h("input", {
    type: "search", value: parameters.get("q"), placeholder: "Search by name, address or image",
    "aria-label": "Search", autocomplete: "off", spellcheck: "false", oninput: narrow, onkeydown,
  });
  const filters = powers.map((name) => {
    const total = h("span", { class: "faint" });
    return { name, total, element: button([name, total], () => choose(name)) };
  });
  const table = machineTable(fleet, signal, () => query.focus());
  const instead = h("div", { role: "status" });

  function choose(name) {
    power = name;
    narrow();
  }

  function narrow() {
    const kept = new URLSearchParams({ ...(query.value && { q: query.value }), ...(power !== "All" && { power }) });
    listAddress = kept.size > 0 ? `#/?${kept}` : "#/";
    history.replaceState(null, "", listAddress);
    draw();
  }

  function onkeydown(event) {
    if (event.key === "Enter" && shown.length > 0) location.hash = `#/machines/${shown[0].id}`;
    if (event.key === "ArrowDown") {
      event.preventDefault();
      table.focus(0);
    }
  }

  function draw() {
    const found = search(fleet.machines ?? [], query.value);
    for (const { name, total, element } of filters) {
      const members = found.filter((machine) => name === "All" || machine.power === name);
      if (name === power) shown = members;
      total.textContent = fleet.machines ? members.length.toLocaleString() : "";
      element.ariaPressed = name === power;
      element.hidden = name === "Paused" && name !== power && members.length === 0;
    }
    table.show(shown);
    redraw(instead, [shown.length > 0, fleet.machines?.length, fleet.problem], explain);
  }

  function explain([any, total, problem]) {
    if (any) return null;
    if (total === undefined) return empty(problem ? "The machines cannot be listed" : "Loading…");
    if (total === 0) return empty("No machines yet", "Define a libvirt domain or apply a Vino, and it will appear here.");
    const clear = () => {
      query.value = "";
      query.focus();
      choose("All");
    };
    return empty("No machine matches", button("Show all machines", clear));
  }

  document.title = "Machines · vino-bmc";
  fill(main,
    h("div", { class: "heading" },
      h("h1", {}, "Machines"),
      h("div", { class: "segments", role: "group", "aria-label": "Power" }, filters.map(({ element }) => element)),
      h("label", { class: "search" }, icon("search"), query, h("kbd", { "aria-hidden": "true" }, "/"))),
    h("div", { id: "fleet", class: "card" }, table.element, instead));
  fleet.watch(signal, draw);

  const address = location.hash || "#/";
  scrollTo(0, address === listAddress ? listScroll : 0);
  const opened = address === listAddress ? shown.findIndex(({ id }) => id === listFocus) : -1;
  if (opened >= 0) table.focus(opened);
  listAddress = address;
  signal.addEventListener("abort", () => {
    listScroll = scrollY;
    listFocus = location.hash.split("/").at(-1);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === query || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    query.focus();
    query.select();
  }, { signal });
}
