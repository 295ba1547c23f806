import { get } from "../api.js";
import { poll, serially } from "../async.js";
import { h, redrawList } from "../dom.js";
import { card, empty } from "../widgets.js";
import { clock, duration } from "../words.js";
import { partOf } from "./system.js";

// Requests and tasks need not change the machine.
const refreshGap = 2000;
const logPath = "/LogServices/EventLog/Entries";

// The service withholds a reason that may quote somebody else's request.
const plainReasons = { 400: "The request was not valid.", 404: "There is nothing at that path.", 409: "The machine's state did not allow it." };

const isRead = ({ reads }) => reads;
const hasFailed = ({ outcome }) => outcome !== "ok";

function result({ method, status, outcome }) {
  if (outcome === "unanswered") return "No answer";
  return method === "IPMI" ? outcome : status;
}

function entry(kind, at, ...lines) {
  const time = new Date(at);
  const today = time.toDateString() === new Date().toDateString();
  return h("li", { class: kind },
    h("time", { datetime: time.toISOString(), title: time.toString() },
      clock(time),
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
  const { at, method, path, summary, status, count, user, client, host, millis, message = plainReasons[status], fault } = request;
  const failed = hasFailed(request);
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

const eventEntry = ({ at, text, bad }) => entry(bad ? "failed" : "event", at, h("p", { class: bad && "bad", title: text }, shortURLs(text)));

export function timelineCard({ fleet, id, signal, report }) {
  const list = h("ol");
  const nothing = empty("Nothing has happened yet", "Requests to this machine appear here, with what followed.");
  const body = h("div", { class: "entries", tabindex: 0, role: "group", "aria-label": "Requests and events, newest first" }, list, nothing);
  const reads = h("input", { type: "checkbox", checked: true, onchange: draw });
  let requests = [];
  let events = [];

  function draw() {
    // A request comes before the events of its own millisecond.
    const items = [...requests.filter((request) => reads.checked || !isRead(request) || hasFailed(request)), ...events];
    redrawList(list, items.sort((a, b) => a.at - b.at).reverse(), (item) => (item.method ? requestEntry : eventEntry)(item));
    nothing.hidden = list.childElementCount > 0;
  }

  const refresh = serially(async () => {
    try {
      const [latest, log] = await Promise.all([get(`api/machines/${id}/requests`, signal), partOf(id, logPath, signal).catch(keepLog)]);
      // A fault that belongs to no request is shown like an event.
      requests = latest.map((request) => ({ ...request, at: Date.parse(request.time), text: `${request.summary}: injected by ${request.fault}` }));
      // An entry's id is its time in microseconds, where Created has only seconds.
      events = log?.Members.map(({ Id, Message, Severity }) => ({ at: Id / 1000, text: Message, bad: Severity !== "OK" })) ?? events;
      report("timeline", "");
    } catch (error) {
      return report("timeline", error.message);
    }
    draw();
  });

  // The log of a machine that cannot be read is refused, but its requests are known.
  const keepLog = (error) => (fleet.unreadable[id] ? undefined : Promise.reject(error));

  nothing.hidden = true;
  poll(refreshGap, signal, refresh);
  fleet.watch(signal, (touched) => touched(id) && refresh());
  return { element: card("timeline", "Timeline", h("label", { class: "check" }, reads, "Show reads"), body) };
}
