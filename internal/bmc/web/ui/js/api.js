// Requests to the service, under a Redfish session that all tabs share.

import { sleep } from "./async.js";
import { sentence } from "./words.js";

const sessionKey = "vino-bmc.session";
const sessions = "/redfish/v1/SessionService/Sessions";

// A read that is not answered is given up, to free its connection. Its body may take longer.
const readPatience = 5000;
const bodyPatience = 30000;
const answerGap = 500;

const session = () => JSON.parse(localStorage.getItem(sessionKey));

export const token = () => session()?.token;

export const forgetSession = () => localStorage.removeItem(sessionKey);

let sessionChanged = () => {};

// onSessionChange calls back when the service refuses the session, with why,
// or when another tab signs in or out.
export function onSessionChange(callback) {
  sessionChanged = callback;
  addEventListener("storage", (event) => event.key === sessionKey && callback());
}

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const silence = (cause) => new Error("The service does not answer.", { cause });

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

async function send(path, { method, body, headers, signal, patience = readPatience }) {
  const unanswered = new AbortController();
  const timer = setTimeout(() => unanswered.abort(), patience);
  const limits = method ? [] : [unanswered.signal, AbortSignal.timeout(bodyPatience)];
  let response;
  try {
    response = await fetch(path, {
      method,
      signal: AbortSignal.any(signal ? [signal, ...limits] : limits),
      body: JSON.stringify(body),
      headers: { "X-Requested-With": "dashboard", ...(body && { "Content-Type": "application/json" }), ...headers },
    });
  } catch (cause) {
    throw silence(cause);
  } finally {
    clearTimeout(timer);
  }
  if (response.status >= 400) throw await refusal(response);
  return response;
}

export async function request(path, options = {}) {
  const used = token();
  try {
    return await send(path, { ...options, headers: { ...options.headers, ...(used && { "X-Auth-Token": used }) } });
  } catch (error) {
    const ending = await sessionEnding(error, used);
    if (ending && used === token()) {
      signOut();
      sessionChanged(ending);
    }
    throw error;
  }
}

// sessionEnding says why a refusal means that the session is of no more use, if it does.
async function sessionEnding({ status }, used) {
  if (status === 401) return "Your session has ended. Sign in again.";
  if (status !== 403 || !used) return;
  // Every role may ask who it is, unless it must change its password.
  const answer = await send("api/user", { headers: { "X-Auth-Token": used } }).catch((error) => error);
  if (answer.status === 403) return "Your account needs a new password. Sign in to choose one.";
}

export async function get(path, signal) {
  const response = await request(path, { signal });
  return response.json().catch((cause) => Promise.reject(silence(cause)));
}

// write goes through the service's relay, so that a slow one holds no connection.
async function write(method, path, body) {
  let response = await request(`api/relay${path}`, { method, body });
  const answer = response.headers.get("Location");
  while (response.status === 202 && response.headers.get("Location")?.startsWith("/ui/")) {
    await sleep(answerGap);
    // The write goes on while the service cannot be reached.
    response = await request(answer).catch((error) => (error.status ? Promise.reject(error) : response));
  }
  return response;
}

export const post = (path, body) => write("POST", path, body);
export const patch = (path, body) => write("PATCH", path, body);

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
