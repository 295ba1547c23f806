import { h } from "../dom.js";
import { headerRow, machineRow } from "./row.js";

// So many rows are drawn beyond each edge of the window.
const margin = 10;

// machineTable scrolls with the page, and has elements only for the rows in view.
export function machineTable(fleet, signal, leaveAtTop) {
  const body = h("div", { role: "rowgroup", class: "rows", onkeydown });
  const element = h("div", { role: "table", class: "table", "aria-label": "Machines" }, headerRow(), body);
  let machines = [];
  let rows = new Map();

  const rowHeight = () => parseFloat(getComputedStyle(body).getPropertyValue("--row-height"));
  const rowsInView = () => Math.ceil(innerHeight / rowHeight());
  const focusedIndex = () => {
    const [id] = [...rows].find(([, row]) => row.link === document.activeElement) ?? [];
    return id ? machines.findIndex((machine) => machine.id === id) : -1;
  };

  // draw also keeps one row that may be out of view: the one with the focus.
  function draw(kept = focusedIndex()) {
    if (!body.isConnected) return;
    const first = Math.floor(-body.getBoundingClientRect().top / rowHeight()) - margin;
    const inView = Array.from({ length: rowsInView() + 2 * margin }, (_, i) => first + i);
    const indexes = [...new Set([kept, ...inView])].filter((i) => machines[i]).sort((a, b) => a - b);

    const before = rows;
    rows = new Map(indexes.map((i) => [machines[i].id, before.get(machines[i].id) ?? machineRow(machines[i].id)]));
    for (const [id, row] of before) if (!rows.has(id)) row.element.remove();
    const focused = document.activeElement;
    let next = body.firstChild;
    for (const i of indexes) {
      const row = rows.get(machines[i].id);
      row.show(machines[i], fleet);
      row.element.ariaRowIndex = i + 2;
      row.element.style.setProperty("--index", i);
      if (row.element === next) next = next.nextSibling;
      else body.insertBefore(row.element, next);
    }
    // A row that is moved loses the focus.
    if (body.contains(focused)) focused.focus({ preventScroll: true });
  }

  function focus(index) {
    if (machines.length === 0) return;
    index = Math.max(0, Math.min(index, machines.length - 1));
    draw(index);
    const row = rows.get(machines[index].id);
    row.link.focus({ preventScroll: true });
    row.element.scrollIntoView({ block: "nearest" });
  }

  function onkeydown(event) {
    const page = rowsInView() - 3;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (step === -1 && focusedIndex() === 0) leaveAtTop();
    else focus(focusedIndex() + step);
  }

  function show(list) {
    machines = list;
    element.hidden = list.length === 0;
    element.ariaRowCount = list.length + 1;
    body.style.setProperty("--count", list.length);
    draw();
  }

  addEventListener("scroll", () => draw(), { signal, passive: true });
  addEventListener("resize", () => draw(), { signal });
  return { element, show, focus };
}
