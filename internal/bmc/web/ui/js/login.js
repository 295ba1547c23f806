import { signIn } from "./api.js";
import { brand } from "./bar.js";
import { fill, form, h } from "./dom.js";
import { field } from "./widgets.js";

const password = (name, autocomplete) => h("input", { type: "password", name, autocomplete, required: true });

export function showLogin(app, note, signedIn) {
  const name = h("input", { name: "user", autocomplete: "username", autocapitalize: "off", spellcheck: "false", required: true });
  const secret = password("password", "current-password");
  document.title = "Sign in · vino-bmc";
  ask(app, "Sign in", note, [field("User name", name), field("Password", secret)], async () => {
    const changePassword = await signIn(name.value, secret.value).catch((error) => {
      secret.select();
      throw error.status === 401 ? new Error("The user name or the password is wrong.") : error;
    });
    if (changePassword) askForNewPassword(app, changePassword, signedIn);
    else signedIn();
  });
}

function askForNewPassword(app, changePassword, signedIn) {
  const first = password("new", "new-password");
  const second = password("again", "new-password");
  const fields = [field("New password", first), field("The same again", second)];
  ask(app, "Change password", "This account needs a new password.", fields, async () => {
    if (first.value !== second.value) throw new Error("The two passwords differ.");
    await changePassword(first.value);
    signedIn();
  });
}

function ask(app, title, note, fields, action) {
  const problem = h("p", { class: "problem", role: "alert" });
  const submit = h("button", { class: "primary" }, title);
  async function run() {
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    problem.textContent = "";
    await action().catch((error) => (problem.textContent = error.message));
    submit.ariaBusy = null;
  }
  fill(app,
    h("main", { class: "gate" },
      h("h1", { class: "brand" }, brand()),
      form({ class: "card", "aria-label": title }, run, h("p", { class: "faint" }, note), fields, problem, submit)));
  app.querySelector("input").focus();
}
