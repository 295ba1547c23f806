import { get } from "../api.js";
import { poll, serially } from "../async.js";
import { h, redraw } from "../dom.js";
import { card, empty } from "../widgets.js";
import { duration } from "../words.js";

// A request that changes nothing raises no event.
const refreshGap = 2000;

const isRead = ({ reads }) => reads;

function result({ method, status, outcome }) {
  if (outcome === "unanswered") return "No answer";
  return method === "IPMI" ? outcome : status;
}

function entry(kind, at, ...lines) {
  const time = new Date(at);
  const today = time.toDateString() === new Date().toDateString();
  return h("li", { class: kind },
    h("time", { datetime: time.toISOString(), title: time.toString() },
      time.toLocaleTimeString(undefined, { hourCycle: "h23" }),
      !today && h("small", {}, time.toLocaleDateString(undefined, { month: "short", day: "numeric" }))),
    h("div", {}, lines));
}

// shortPath leaves out the machine's id, and all of an action but its name.
const shortPath = (path) => path.replace(/^.*\/Actions\//, "").replace(/^\/redfish\/v1\/(\w+)\/[^/]+/i, "$1/…");

// shortURLs keeps only the host and the file of each URL in a text.
const shortURLs = (text) => text.replace(/\bhttps?:\/\/([^/\s]+)\/\S+\//g, "$1/…/");

function headline({ path, summary }) {
  if (path.endsWith("ComputerSystem.Reset")) return `Power: ${summary}`;
  return shortURLs(summary).replace(/^[a-z]/, (letter) => letter.toUpperCase());
}

function requestEntry(request) {
  const { at, method, path, summary, outcome, count, user, client, host, millis, message, fault } = request;
  const failed = outcome !== "ok";
  const line = h("code", { title: path }, method, " ", shortPath(path));
  const sender = [user, client, host].filter(Boolean).join(" · ");
  return entry(failed ? "failed" : isRead(request) ? "read" : "write", at,
    h("p", {},
      summary ? h("strong", { title: summary }, headline(request)) : line,
      count > 1 && h("span", { class: "faint" }, `×${count.toLocaleString()}`),
      h("span", { class: "outcome" }, h("small", {}, duration(millis)), h("span", { class: `tag ${failed ? "bad" : ""}` }, result(request)))),
    h("small", {}, summary && [line, " · "], sender),
    message && h("small", { class: "bad" }, message),
    fault && h("small", { class: "warn" }, `Injected by ${fault}`));
}

const eventEntry = ({ at, text }) => entry("event", at, h("p", { title: text }, shortURLs(text)));

function list(items) {
  if (items.length === 0) return empty("Nothing has happened yet", "Requests to this machine appear here, with what followed.");
  return h("ol", {}, items.map((item) => (item.method ? requestEntry : eventEntry)(item)));
}

export function timelineCard({ id, signal }) {
  const body = h("div", { class: "entries", tabindex: 0, role: "group", "aria-label": "Requests and events, newest first" });
  const reads = h("input", { type: "checkbox", checked: true, onchange: draw });
  let requests = [];
  let events = [];

  function draw() {
    // A request comes before the events of its own millisecond.
    const items = [...requests.filter((request) => reads.checked || !isRead(request)), ...events];
    redraw(body, items.sort((a, b) => a.at - b.at).reverse(), list);
  }

  const refresh = serially(async () => {
    // The page's banner already tells of a service that does not answer.
    const latest = await get(`api/machines/${id}/requests`, signal).catch(() => requests);
    requests = latest.map((request) => ({ ...request, at: Date.parse(request.time) }));
    draw();
  });

  function showSystem({ log }) {
    // An entry's id is its time in microseconds, where Created has only seconds.
    events = log?.Members.map(({ Id, Message }) => ({ at: Id / 1000, text: Message })) ?? [];
    refresh();
  }

  poll(refreshGap, signal, refresh);
  return { element: card("timeline", "Timeline", h("label", { class: "check" }, reads, "Show reads"), body), showSystem };
}
