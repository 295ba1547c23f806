import { post } from "../api.js";
import { form, h, redraw } from "../dom.js";
import { attempt } from "../notice.js";
import { button, card, field, options } from "../widgets.js";
import { bytes, fileName, progress, targets } from "../words.js";

const nameOf = (device) => targets[device.Id] ?? device.Id;

const act = (device, action, body) => post(device.Actions[`#VirtualMedia.${action}`].target, body);

const slots = { cd: "CD", floppy: "Floppy", usb: "USB", http: "HTTP boot" };

function downloadRow(download) {
  const { slot, url, total } = download;
  const amount = total ? `${progress(download)} of ${bytes(total)}` : progress(download);
  return h("li", {},
    h("span", { class: "faint" }, slots[slot]),
    h("span", {},
      h("strong", { title: url }, fileName(url)),
      h("progress", { "aria-label": "Download", max: total || null, value: total ? download.bytes : null }),
      h("small", {}, `Downloading: ${amount}`)));
}

export function mediaCard({ fleet, user, id }) {
  const list = h("ul", { class: "devices" });
  const downloads = h("ul", { class: "devices downloads" });
  const drive = h("select", { name: "device" });
  const image = h("input", { type: "url", name: "image", placeholder: "http://…/install.iso", required: true });
  const insert = h("button", { class: "primary", disabled: true }, "Insert");
  const name = () => fleet.find(id).name;
  let devices = [];

  async function submit() {
    const device = devices.find(({ Id }) => Id === drive.value);
    if (await attempt(name(), "insert the image", insert, () => act(device, "InsertMedia", { Image: image.value }).then(fleet.refresh))) image.value = "";
  }

  function row(device) {
    const eject = button("Eject", () => attempt(name(), "eject the image", eject, () => act(device, "EjectMedia", {}).then(fleet.refresh)), "small");
    eject.ariaLabel = `Eject ${nameOf(device)}`;
    return h("li", {},
      h("span", { class: "faint" }, nameOf(device)),
      device.Inserted
        ? h("span", {}, h("strong", {}, fileName(device.Image)), h("small", { title: device.Image }, device.Image))
        : h("span", { class: "faint" }, "Empty"),
      device.Inserted && user.mountsMedia && eject);
  }

  function show() {
    redraw(downloads, fleet.downloads.filter((download) => download.id === id), (now) => now.map(downloadRow));
  }

  function showSystem({ media }) {
    devices = media?.Members ?? [];
    insert.disabled = devices.length === 0;
    redraw(list, devices, () => devices.map(row));
    redraw(drive, Object.fromEntries(devices.map((device) => [device.Id, nameOf(device)])), options);
  }

  const element = card("media", "Virtual media",
    user.operates && !user.mountsMedia && h("span", { class: "faint" }, "Only an Administrator can change it"),
    list,
    downloads,
    user.mountsMedia && form({ class: "fields" }, submit, field("Drive", drive), field("Image URL", image), insert));
  return { element, show, showSystem };
}
