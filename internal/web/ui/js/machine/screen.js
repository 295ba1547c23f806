import { request } from "../api.js";
import { poll, serially } from "../async.js";
import { h, redraw } from "../dom.js";
import { card, empty, iconButton } from "../widgets.js";

const refreshGap = 1000;

export function screenCard({ id, signal }) {
  const canvas = h("canvas", { role: "img", "aria-label": "The machine's screen", hidden: true });
  const cover = h("div", { class: "cover" });
  const frame = h("div", { class: "display", ondblclick: enlarge }, canvas, cover);
  const enlarger = iconButton("expand", "Full screen", enlarge);
  let off, etag;

  function enlarge() {
    if (document.fullscreenElement) document.exitFullscreen();
    else frame.requestFullscreen?.();
  }

  // explain takes the place of the picture; without a reason, the picture is back.
  function explain(...reason) {
    canvas.hidden = enlarger.disabled = reason.length > 0;
    redraw(cover, reason, () => canvas.hidden && empty(...reason));
  }

  const refresh = serially(async () => {
    if (off !== false) return;
    try {
      const response = await request(`api/machines/${id}/screen`, { signal, headers: etag && { "If-None-Match": etag } });
      if (response.ok) {
        const picture = await createImageBitmap(await response.blob());
        Object.assign(canvas, { width: picture.width, height: picture.height });
        canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
        etag = response.headers.get("ETag");
      }
      if (!off) explain();
    } catch (error) {
      if (!off) explain("No picture", error.message);
    }
  });

  function show(machine) {
    if (off === (machine.power === "Off")) return;
    off = machine.power === "Off";
    explain(off ? "The machine is off" : "Loading…");
    refresh();
  }

  poll(refreshGap, signal, refresh);
  return { element: card("screen", "Screen", enlarger, frame), show };
}
