import { h } from "./dom.js";

const icons = {
  back: "M10 3.5 5.5 8l4.5 4.5",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M4 6.5l4 4 4-4",
  expand: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  power: "M8 2v5.5M4.7 4.2a5 5 0 1 0 6.6 0",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.3 10.3l3.2 3.2",
  theme: "M13.5 9.5a5.7 5.7 0 1 1-7-7 5 5 0 0 0 7 7",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("path")).setAttribute("d", icons[name]);
  return svg;
}

export const button = (label, onclick, style) => h("button", { type: "button", class: style, onclick }, label);

export const iconButton = (name, label, onclick) =>
  h("button", { type: "button", class: "plain square", "aria-label": label, title: label, onclick }, icon(name));

export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

export const options = (labels) => Object.entries(labels).map(([value, label]) => h("option", { value }, label));

// A tone is "good", "warn", "bad" or "idle".
export const state = (tone, label) => h("span", { class: `state ${tone}` }, label);

export const powerState = (power) => state({ On: "good", Paused: "warn" }[power] ?? "idle", power);

export const card = (id, title, tools, ...body) =>
  h("section", { id, class: "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), tools),
    ...body);

export const empty = (title, ...explanation) =>
  h("div", { class: "empty" }, h("strong", {}, title), explanation.length > 0 && h("p", {}, explanation));
