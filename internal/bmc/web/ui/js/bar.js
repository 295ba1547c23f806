import { h, redraw } from "./dom.js";
import { switchTheme } from "./theme.js";
import { button, iconButton, state } from "./widgets.js";

export const brand = () => [h("img", { src: "logo.svg", alt: "" }), "vino-bmc"];

// topBar shows who is signed in, and whether what the page shows is current.
export function topBar({ user, fleet, signal }, signOut) {
  const liveness = h("span", { id: "liveness", role: "status" });
  const banner = h("div", { id: "problem", role: "alert" });
  fleet.watch(signal, () => {
    const live = fleet.streaming && !fleet.problem;
    redraw(liveness, live ? ["good", "Live"] : ["warn", fleet.machines ? "Reconnecting" : "Connecting"], (now) => state(...now));
    redraw(banner, fleet.problem, (problem) => problem && h("p", { class: "banner" }, problem, " Trying again…"));
  });
  const who = user.anonymous ? [null, "No authentication"] : [user.name, user.role];
  return [
    h("header", { class: "bar" },
      h("a", { class: "brand", href: "#/" }, brand()),
      liveness,
      h("span", { class: "who" }, who[0] && h("span", {}, who[0]), h("span", { class: "tag" }, who[1])),
      iconButton("theme", "Switch between light and dark", switchTheme),
      !user.anonymous && button("Sign out", signOut, "plain")),
    banner,
  ];
}
