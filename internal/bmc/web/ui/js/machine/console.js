import { token } from "../api.js";
import { sleep } from "../async.js";
import { h, redraw, selecting } from "../dom.js";
import { card, empty, state } from "../widgets.js";
import { sentence } from "../words.js";
import { keySequence, pasteSequence } from "./keys.js";
import { terminalView } from "./terminal.js";

const retryGap = 2000;
// The service takes no larger message than this.
const maxMessage = 64 << 10;

const states = {
  connecting: ["idle", "Connecting"],
  connected: ["good", "Connected"],
  off: ["idle", "Off"],
  taken: ["warn", "In use"],
  failed: ["bad", "Unavailable"],
};

// explain says why a console is blank.
function explain({ state, reason, readOnly }) {
  if (state === "connecting") return ["Connecting…"];
  if (state === "connected") return ["No output yet", `The console shows what the guest prints from now on.${readOnly ? "" : " Enter may bring up a prompt."}`];
  if (state === "off") return ["The machine is off", "Its output will appear here when it starts."];
  return ["No console", sentence(reason)];
}

function hint({ state, reason, readOnly }, typing) {
  const leave = typing && [" ", h("kbd", {}, "Ctrl"), " ", h("kbd", {}, "]"), " leaves the console."];
  if (state === "taken" && !readOnly) return [sentence(reason), " Typing here takes it over.", leave];
  if (reason) return [sentence(reason), leave];
  if (readOnly) return "Your role cannot type here.";
  return typing ? ["Keys go to the guest.", leave] : "Click the console to type.";
}

export function consoleCard({ user, id, signal }) {
  const terminal = terminalView();
  const badge = h("span", { role: "status" });
  const cover = h("div", { class: "cover" });
  const footer = h("footer");
  // Only a text control gets pasted text, composed characters and a phone's keyboard.
  const keyboard = h("textarea", {
    "aria-label": "Console input. Control and right bracket leaves it.",
    autocapitalize: "off", autocomplete: "off", spellcheck: "false",
    onkeydown, onpaste, oninput, oncompositionend: oninput, onfocus: draw, onblur: draw,
  });
  let socket;
  let screen = {};
  let status = { state: "connecting", readOnly: !user.operates };

  function draw() {
    keyboard.disabled = Boolean(status.readOnly);
    redraw(badge, states[status.state], (now) => state(...now));
    redraw(cover, terminal.blank() && explain(status), (why) => why && empty(...why));
    redraw(footer, [status, document.activeElement === keyboard], (now) => hint(...now));
  }

  function type(text) {
    if (socket?.readyState !== WebSocket.OPEN) return;
    const input = new TextEncoder().encode(text);
    for (let at = 0; at < input.length; at += maxMessage) socket.send(input.subarray(at, at + maxMessage));
    terminal.toBottom();
  }

  function onkeydown(event) {
    const leaves = event.ctrlKey && !event.altKey && (event.key === "]" || event.code === "BracketRight");
    const sequence = keySequence(event, screen.applicationKeys);
    if (leaves) terminal.element.focus();
    else if (sequence) type(sequence);
    else return;
    event.preventDefault();
  }

  function onpaste(event) {
    event.preventDefault();
    type(pasteSequence(event.clipboardData.getData("text/plain"), screen.bracketedPaste));
  }

  function oninput(event) {
    if (event.isComposing) return;
    type(keyboard.value.replaceAll("\n", "\r"));
    keyboard.value = "";
  }

  // connect resolves when the connection has closed, to the reason.
  function connect() {
    const url = new URL(`api/machines/${id}/console`, location);
    url.protocol = url.protocol.replace("http", "ws");
    socket = new WebSocket(url, ["screen.v1.vino-bmc", ...(token() ? [`token.${token()}`] : [])]);
    socket.onopen = terminal.clearHistory; // The first update repeats it.
    socket.onmessage = (message) => {
      const update = JSON.parse(message.data);
      status = update.status ?? status;
      terminal.show((screen = update.screen));
      draw();
    };
    return new Promise((resolve) => (socket.onclose = (event) => resolve(event.reason)));
  }

  async function stayConnected() {
    while (!signal.aborted) {
      draw();
      const reason = (await connect()) || "the connection to the service was lost";
      status = { ...status, state: "failed", reason };
      draw();
      await sleep(retryGap, signal);
    }
  }

  signal.addEventListener("abort", () => socket.close());
  stayConnected();
  const onclick = () => !selecting() && keyboard.focus({ preventScroll: true });
  return { element: card("console", "Serial console", badge, h("div", { class: "display", onclick }, keyboard, terminal.element, cover), footer) };
}
