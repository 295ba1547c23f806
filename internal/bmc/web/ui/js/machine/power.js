import { post } from "../api.js";
import { h, singly } from "../dom.js";
import { attempt, confirm, tell } from "../notice.js";
import { button, icon } from "../widgets.js";
import { systemURI } from "./system.js";

const running = ["On", "Paused"];
const unsaved = "The guest gets no warning, and loses what it has not saved.";

const mainActions = [
  { type: "On", label: "Power on", when: ["Off"], style: "primary", icon: "power" },
  { type: "Resume", label: "Resume", when: ["Paused"], style: "primary" },
  { type: "GracefulShutdown", label: "Shut down", when: running, asks: "The guest was asked to shut down." },
  { type: "GracefulRestart", label: "Restart", when: running, asks: "The guest was asked to restart." },
  { type: "ForceOff", label: "Force off", when: running, warning: unsaved },
];

const moreActions = [
  { type: "ForceRestart", label: "Force restart", when: running, warning: unsaved },
  { type: "Pause", label: "Pause", when: ["On"] },
  { type: "Nmi", label: "Send an NMI", when: ["On"], warning: "Many guests panic at this interrupt.", asks: "The interrupt was sent." },
];

export function powerControls({ fleet, id, signal }) {
  const buttons = new Map();
  let name;

  function actionButton(action) {
    const control = button([action.icon && icon(action.icon), action.label], singly(async () => {
      menu.open = false;
      if (action.warning && !(await confirm(`${action.label}: ${name}`, action.warning, action.label, signal))) return;
      // The button stays busy until the page shows what came of it.
      const reset = () => post(`${systemURI(id)}/Actions/ComputerSystem.Reset`, { ResetType: action.type }).then(fleet.refresh);
      const what = action.label[0].toLowerCase() + action.label.slice(1);
      if ((await attempt(name, what, control, reset)) && action.asks) tell(action.asks);
    }), action.style);
    buttons.set(action, control);
    return control;
  }

  const more = h("summary", {}, "More", icon("down"));
  const onkeydown = (event) => {
    if (event.key !== "Escape") return;
    menu.open = false;
    more.focus();
  };
  const menu = h("details", { class: "menu", onkeydown }, more, h("div", {}, moreActions.map(actionButton)));
  for (const type of ["click", "focusin"]) {
    addEventListener(type, (event) => (menu.open &&= event.composedPath().includes(menu)), { signal });
  }

  function show(machine) {
    name = machine.name;
    // Buttons keep their places, so that none moves under a finger. Resume stands in for Power on.
    for (const [{ type, when }, control] of buttons) {
      control.disabled = !when.includes(machine.power);
      control.hidden = type === (machine.power === "Paused" ? "On" : "Resume");
    }
  }

  const element = h("div", { id: "power", class: "actions", role: "group", "aria-label": "Power" }, mainActions.map(actionButton), menu);
  return { element, show };
}
