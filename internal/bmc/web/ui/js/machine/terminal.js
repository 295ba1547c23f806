import { h, redraw } from "../dom.js";

const maxHistory = 2000;
const flags = ["bold", "faint", "italic", "underline", "conceal", "cursor"];

const color = (name, otherwise) => (name?.startsWith("#") ? name : `var(--terminal-${name ?? otherwise})`);

function span(run) {
  const element = h("span", { class: flags.filter((flag) => run[flag]).join(" ") || null }, run.text);
  // Firmware asks for a bright color by asking for bold.
  const foreground = run.bold && run.fg < 8 ? String(Number(run.fg) + 8) : run.fg;
  const colors = [color(foreground, "text"), color(run.bg, "back")];
  if (run.fg || run.bg || run.reverse) {
    [element.style.color, element.style.backgroundColor] = run.reverse ? colors.reverse() : colors;
  }
  return element;
}

const spans = (row) => row.map(span);

// terminalView draws the rows that the service's terminal emulator sends.
export function terminalView() {
  const history = h("div");
  const screen = h("div");
  const element = h("div", { class: "terminal", tabindex: 0, role: "group", "aria-label": "Console output" }, history, screen);

  const toBottom = () => (element.scrollTop = element.scrollHeight);

  function show({ scrolled = [], rows }) {
    const following = element.scrollHeight - element.scrollTop - element.clientHeight < 8;
    history.append(...scrolled.map((row) => h("div", {}, spans(row))));
    while (history.childElementCount > maxHistory) history.firstChild.remove();
    rows.forEach((row, y) => redraw(screen.children[y] ?? screen.appendChild(h("div")), row, spans));
    if (following) toBottom();
  }

  return {
    element, show, toBottom,
    clearHistory: () => history.replaceChildren(),
    blank: () => !history.firstChild && screen.textContent.trim() === "",
  };
}
