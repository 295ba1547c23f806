import { fill, h, redraw } from "../dom.js";
import { listAddress } from "../fleet/page.js";
import { card, empty, icon, powerState } from "../widgets.js";
import { sentence } from "../words.js";
import { bootCard } from "./boot.js";
import { consoleCard } from "./console.js";
import { inventoryCard } from "./inventory.js";
import { mediaCard } from "./media.js";
import { powerControls } from "./power.js";
import { screenCard } from "./screen.js";
import { watchSystem } from "./system.js";
import { timelineCard } from "./timeline.js";

// showMachine takes a UUID or a name, and waits for such a machine if there is none.
export function showMachine(main, context, wanted) {
  const { fleet, signal } = context;
  const content = h("div");
  let shown;
  fill(main, h("a", { class: "back", href: listAddress }, icon("back"), "Machines"), content);
  scrollTo(0, 0);

  fleet.watch(signal, () => {
    const id = fleet.find(wanted)?.id;
    if (id && id === shown?.id) return;
    shown?.life.abort();
    shown = id && { id, life: new AbortController() };
    if (id) {
      fill(content, machineView({ ...context, id, signal: AbortSignal.any([signal, shown.life.signal]) }));
    } else {
      document.title = "vino-bmc";
      fill(content, h("div", { class: "card" }, fleet.machines
        ? empty("No such machine", `“${wanted}” was removed, never existed, or is hidden from your account.`)
        : empty(fleet.problem ? "The machine cannot be read" : "Loading…")));
    }
  });
}

function machineView(context) {
  const { fleet, user, id, signal, doubt } = context;
  const title = h("div", { class: "title" });
  // problems has why each reader of the page cannot keep its part current.
  const problems = new Map();
  const report = (reader, problem) => {
    problems.set(reader, problem);
    if (!signal.aborted) doubt([...problems.values()].find(Boolean) ?? "");
  };
  signal.addEventListener("abort", () => doubt(""));
  const [power, timeline, boot, media, inventory] =
    [powerControls, timelineCard, bootCard, mediaCard, inventoryCard].map((part) => part({ ...context, report }));
  const [serial, screen] = user.noConsoles
    ? [{ element: card("console-off", "Console", null, empty("Not available", sentence(user.noConsoles))) }]
    : [consoleCard(context), screenCard(context)];

  fleet.watch(signal, () => {
    const machine = fleet.find(id);
    document.title = `${machine.name} · vino-bmc`;
    redraw(title, [machine.name, machine.power], ([name, now]) => [h("h1", {}, name), powerState(now)]);
    report("fleet", fleet.unreadable[id] && sentence(fleet.unreadable[id]));
    for (const part of [power, screen, boot, media]) part?.show(machine);
  });
  watchSystem(context, (system, error) => {
    report("system", error?.message);
    for (const part of [boot, media, inventory]) part.showSystem(system);
  });

  return [
    h("div", { class: "heading" }, title,
      user.operates ? power.element : h("span", { class: "faint" }, "Your role can watch, but change nothing.")),
    h("div", { class: "columns" },
      h("div", {}, serial.element, timeline.element),
      h("div", {}, screen?.element, media.element, boot.element, inventory.element)),
  ];
}
