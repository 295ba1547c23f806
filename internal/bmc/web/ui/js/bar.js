import { h, redraw } from "./dom.js";
import { switchTheme } from "./theme.js";
import { button, iconButton, state } from "./widgets.js";
import { clock } from "./words.js";

export const brand = () => [h("img", { src: "logo.svg", alt: "" }), "vino-bmc"];

// topBar shows who is signed in, and whether what main shows is current. A page
// that reads more than the fleet calls doubt with why it cannot, or with "".
export function topBar({ user, fleet, signal }, main, signOut) {
  const liveness = h("span", { id: "liveness", role: "status" });
  const banner = h("div", { id: "problem", role: "alert" });
  let pageProblem = "";

  function draw() {
    const problem = fleet.problem || pageProblem;
    const live = fleet.live && !problem;
    const age = fleet.problem && fleet.readAt && ` What you see is from ${clock(fleet.readAt)}.`;
    main.classList.toggle("stale", !live && fleet.machines !== null);
    redraw(liveness, live ? ["good", "Live"] : ["warn", problem ? "Out of date" : "Connecting"], (now) => state(...now));
    redraw(banner, [problem, age], () => problem && h("p", { class: "banner" }, problem, age, " Trying again…"));
  }

  function doubt(problem) {
    pageProblem = problem;
    draw();
  }

  fleet.watch(signal, draw);
  const who = user.anonymous ? [null, "No authentication"] : [user.name, user.role];
  const header = h("header", { class: "bar" },
    h("a", { class: "brand", href: "#/" }, brand()),
    liveness,
    h("span", { class: "who" }, who[0] && h("span", {}, who[0]), h("span", { class: "tag" }, who[1])),
    iconButton("theme", "Switch between light and dark", switchTheme),
    !user.anonymous && button("Sign out", signOut, "plain"));
  return { elements: [header, banner], doubt };
}
