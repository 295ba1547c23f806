// How the service's values read to people.

export const targets = {
  None: "Boot order",
  Pxe: "Network",
  Hdd: "Disk",
  Cd: "CD",
  Usb: "USB",
  Floppy: "Floppy",
  UefiHttp: "HTTP",
};

// Other clients can choose targets that the page does not offer.
export const targetName = (target) => targets[target] ?? { BiosSetup: "Firmware setup", UefiBootNext: "UEFI boot option" }[target] ?? target;

export const modes = { UEFI: "UEFI", Legacy: "BIOS" };

// bootTarget is what a machine of the fleet's list will try first.
export const bootTarget = (machine) => (machine.override !== "Disabled" && machine.target) || "None";

export function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// The URL of an image that sushy-tools inserted is not known.
export const fileName = (url) => unescaped(url?.split(/[?#]/)[0].split("/").findLast(Boolean) ?? "An image");

// sentence dresses a Go error. A first word that may be a name keeps its case.
export const sentence = (text) =>
  text.replace(/^(the|this|another|too) /, (word) => word[0].toUpperCase() + word.slice(1)).replace(/\.?$/, ".");

export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(n || 1) / 10), 4);
  return `${Number((n / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export const progress = (download) =>
  download.total ? `${Math.floor((100 * download.bytes) / download.total)}%` : bytes(download.bytes);

export const clock = (time) => time.toLocaleTimeString(undefined, { hourCycle: "h23" });

export const duration = (millis) => (millis < 1000 ? `${millis || "<1"} ms` : `${(millis / 1000).toFixed(1)} s`);
