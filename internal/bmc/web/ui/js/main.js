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

async function start(expired = false) {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const user = await whoAmI().catch((error) => error);
  if (signal.aborted) return;
  clearNotices();
  if (user instanceof Error) {
    fill(app, h("main", { class: "gate" }, empty(user.message, button("Try again", () => start()))));
  } else if (user) {
    showDashboard({ user, fleet: new Fleet(signal), signal });
  } else {
    showLogin(app, expired ? "Your session has ended. Sign in again." : "Sign in with a Redfish account.", start);
  }
}

function showDashboard(context) {
  const main = h("main", { class: "page", tabindex: -1 });
  fill(app, topBar(context, () => signOut().then(() => start())), main);

  let page;
  function route() {
    page?.abort();
    page = new AbortController();
    const [, machine, query] = location.hash.match(/^(?:#\/machines\/([^?]+))?[^?]*(.*)/);
    const pageContext = { ...context, signal: page.signal };
    if (machine) showMachine(main, pageContext, unescaped(machine));
    else showFleet(main, pageContext, new URLSearchParams(query));
    main.focus({ preventScroll: true });
  }
  context.signal.addEventListener("abort", () => page.abort());
  addEventListener("hashchange", route, { signal: context.signal });
  route();
}

history.scrollRestoration = "manual";
applyTheme();
onSessionChange(start);
start();
