import { onSessionChange, signOut, whoAmI } from "./api.js";
import { topBar } from "./bar.js";
import { fill, h } from "./dom.js";
import { showFleet } from "./fleet/page.js";
import { Fleet } from "./fleet/store.js";
import { showLogin } from "./login.js";
import { showMachine } from "./machine/page.js";
import { clearNotices } from "./notice.js";
import { applyTheme } from "./theme.js";
import { button, empty } from "./widgets.js";
import { unescaped } from "./words.js";

const app = document.getElementById("app");

// visit ends all that belongs to one login.
let visit;

async function start(note = "Sign in with a Redfish account.") {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const user = await whoAmI().catch((error) => error);
  if (signal.aborted) return;
  clearNotices();
  if (user instanceof Error) {
    fill(app, h("main", { class: "gate" }, empty(user.message, button("Try again", () => start()))));
  } else if (user) {
    // Another role has other controls, so the page is made anew.
    const fleet = new Fleet(signal, (now) => JSON.stringify(now) !== JSON.stringify(user) && start());
    showDashboard({ user, fleet, signal });
  } else {
    showLogin(app, note, start);
  }
}

function showDashboard(context) {
  const main = h("main", { class: "page", tabindex: -1 });
  const { elements, doubt } = topBar(context, main, () => signOut().then(() => start()));
  fill(app, elements, main);

  let page;
  function route() {
    page?.abort();
    page = new AbortController();
    const [, machine, query] = location.hash.match(/^(?:#\/machines\/([^?]+))?[^?]*(.*)/);
    const pageContext = { ...context, doubt, signal: page.signal };
    main.focus({ preventScroll: true });
    if (machine) showMachine(main, pageContext, unescaped(machine));
    else showFleet(main, pageContext, new URLSearchParams(query));
  }
  context.signal.addEventListener("abort", () => page.abort());
  addEventListener("hashchange", route, { signal: context.signal });
  route();
}

history.scrollRestoration = "manual";
applyTheme();
onSessionChange(start);
start();
