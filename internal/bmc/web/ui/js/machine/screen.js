import { request } from "../api.js";
import { poll, serially, sleep } from "../async.js";
import { h, redraw } from "../dom.js";
import { card, empty, iconButton } from "../widgets.js";

const refreshGap = 1000;
// libvirt logs each failure, and a machine without a display always fails.
const failureGap = 5000;
// A slow picture must hold no connection. The service goes on taking it.
const patience = 2000;

export function screenCard({ id, signal }) {
  const picture = h("img", { alt: "The machine's screen", hidden: true });
  const cover = h("div", { class: "cover" });
  const frame = h("div", { class: "display", ondblclick: enlarge }, picture, cover);
  const enlarger = iconButton("expand", "Full screen", enlarge);
  const release = () => URL.revokeObjectURL(picture.src);
  let off, etag;
  let failures = 0;

  function enlarge() {
    if (document.fullscreenElement) document.exitFullscreen();
    else frame.requestFullscreen?.();
  }

  // explain takes the place of the picture; without a reason, the picture is back.
  function explain(...reason) {
    picture.hidden = enlarger.disabled = reason.length > 0;
    redraw(cover, reason, () => picture.hidden && empty(...reason));
  }

  const refresh = serially(async () => {
    if (off !== false) return;
    try {
      const response = await request(`api/machines/${id}/screen`, { signal, patience, headers: etag && { "If-None-Match": etag } });
      if (response.ok) {
        const file = await response.blob();
        release();
        picture.src = URL.createObjectURL(file);
        etag = response.headers.get("ETag");
      }
      failures = 0;
      if (!off) explain();
    } catch (error) {
      if (off) return;
      explain("No picture", error.status ? error.message : "It is slow to arrive.");
      if (error.status && ++failures > 2) await sleep(failureGap, signal);
    }
  });

  function show(machine) {
    if (off === (machine.power === "Off")) return;
    off = machine.power === "Off";
    explain(off ? "The machine is off" : "Loading…");
    refresh();
  }

  signal.addEventListener("abort", release);
  poll(refreshGap, signal, refresh);
  return { element: card("screen", "Screen", enlarger, frame), show };
}
