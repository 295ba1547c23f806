// Requests to the service, under a Redfish session that all tabs share.

import { sentence } from "./words.js";

const sessionKey = "vino-bmc.session";
const sessions = "/redfish/v1/SessionService/Sessions";

const session = () => JSON.parse(localStorage.getItem(sessionKey));

export const token = () => session()?.token;

export const forgetSession = () => localStorage.removeItem(sessionKey);

let sessionChanged = () => {};

// onSessionChange calls back when the service refuses the session, with true,
// or when another tab signs in or out.
export function onSessionChange(callback) {
  sessionChanged = callback;
  addEventListener("storage", (event) => event.key === sessionKey && callback(false));
}

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function refusal(response) {
  let text = (await response.text()).trim();
  if (response.headers.get("Content-Type")?.startsWith("application/json")) {
    const { error } = JSON.parse(text);
    text = error["@Message.ExtendedInfo"]?.map((info) => info.Message).join(" ") || error.message;
  } else if (!response.headers.get("Content-Type")?.startsWith("text/plain")) {
    text = ""; // A proxy's page.
  }
  return new Refusal(response.status, sentence(text || `the service answered ${response.status}`));
}

async function send(path, { method, body, headers, signal }) {
  let response;
  try {
    response = await fetch(path, {
      method,
      signal,
      body: JSON.stringify(body),
      headers: { "X-Requested-With": "dashboard", ...(body && { "Content-Type": "application/json" }), ...headers },
    });
  } catch (cause) {
    throw new Error("The service does not answer.", { cause });
  }
  if (response.status >= 400) throw await refusal(response);
  return response;
}

export async function request(path, options = {}) {
  const used = token();
  try {
    return await send(path, { ...options, headers: { ...options.headers, ...(used && { "X-Auth-Token": used }) } });
  } catch (error) {
    if (error.status === 401 && used === token()) {
      forgetSession();
      sessionChanged(true);
    }
    throw error;
  }
}

export const get = async (path, signal) => (await request(path, { signal })).json();
export const post = (path, body) => request(path, { method: "POST", body });
export const patch = (path, body) => request(path, { method: "PATCH", body });

// whoAmI returns null unless there is a usable session, or none is needed.
export async function whoAmI() {
  const used = token();
  try {
    return await (await send("api/user", { headers: used && { "X-Auth-Token": used } })).json();
  } catch (error) {
    if (error.status !== 401 && error.status !== 403) throw error;
    if (!used) return null;
    forgetSession();
    return whoAmI();
  }
}

// signIn opens a session. If the account must first change its password, it
// returns a function that does so.
export async function signIn(UserName, Password) {
  const response = await send(sessions, { method: "POST", body: { UserName, Password, Context: "dashboard" } });
  const opened = { token: response.headers.get("X-Auth-Token"), uri: response.headers.get("Location") };
  const keep = () => localStorage.setItem(sessionKey, JSON.stringify(opened));
  const messages = (await response.json())["@Message.ExtendedInfo"] ?? [];
  const demand = messages.find((message) => message.MessageId.endsWith(".PasswordChangeRequired"));
  if (!demand) return keep();
  return async (Password) => {
    await send(demand.MessageArgs[0], { method: "PATCH", body: { Password }, headers: { "X-Auth-Token": opened.token } });
    keep();
  };
}

export async function signOut() {
  const ended = session();
  forgetSession();
  // A session that cannot be deleted now will expire.
  if (ended) await send(ended.uri, { method: "DELETE", headers: { "X-Auth-Token": ended.token } }).catch(() => {});
}
