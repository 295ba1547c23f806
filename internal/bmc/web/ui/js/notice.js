import { h, singly } from "./dom.js";
import { button, iconButton } from "./widgets.js";

const noticeLife = 4000;

// tally heads the failures, since there may be more than fit.
const tally = h("div", { class: "notice tally" }, h("p"), button("Dismiss all", clearNotices, "plain"));

function show(attributes, ...text) {
  const notices = document.getElementById("notices");
  const notice = h("div", attributes, h("p", {}, text), iconButton("close", "Dismiss", () => dismiss(notice)));
  notices.prepend(tally, notice);
  notices.scrollTop = 0;
  recount();
  return notice;
}

function dismiss(notice) {
  notice?.remove();
  recount();
}

function recount() {
  const failed = document.querySelectorAll(".notice.bad").length;
  if (failed < 2) tally.remove();
  tally.firstChild.textContent = `${failed} changes failed`;
}

export function tell(text) {
  const notice = show({ class: "notice" }, text);
  setTimeout(() => dismiss(notice), noticeLife);
}

const failures = new WeakMap();

// attempt runs a change to a machine, and reports whether it succeeded. A failure
// stays on the screen, on any page, until it is dismissed or its control is used again.
export async function attempt(machine, what, control, change) {
  if (control.ariaBusy) return false;
  control.ariaBusy = "true";
  dismiss(failures.get(control));
  try {
    await change();
    return true;
  } catch (error) {
    failures.set(control, show({ class: "notice bad", role: "alert" }, h("strong", {}, `Could not ${what} (${machine})`), error.message));
    return false;
  } finally {
    control.ariaBusy = null;
  }
}

export function clearNotices() {
  document.getElementById("notices").replaceChildren();
}

// confirm asks before something that cannot be undone. Leaving the page declines.
export function confirm(question, consequence, label, signal) {
  const dialog = h("dialog", { "aria-label": question },
    h("h2", {}, question),
    h("p", {}, consequence),
    h("footer", {}, button("Cancel", singly(() => dialog.close())), button(label, singly(() => dialog.close("yes")), "danger")));
  document.body.append(dialog);
  dialog.showModal();
  signal.addEventListener("abort", () => dialog.close());
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
