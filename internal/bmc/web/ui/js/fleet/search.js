import { bootTarget, fileName, modes, targetName } from "../words.js";

// A few hex digits would match some UUID of any large fleet.
const minUUIDPrefix = 8;

const texts = new WeakMap();

function textOf(machine) {
  if (!texts.has(machine)) {
    const target = bootTarget(machine);
    texts.set(machine, [
      machine.name,
      machine.mode,
      modes[machine.mode],
      ...(target === "None" ? [] : [target, targetName(target)]),
      ...machine.media.flatMap((url) => [url, fileName(url)]),
      ...machine.nics.flatMap((nic) => [nic.mac, nic.address]),
    ].join(" ").toLowerCase());
  }
  return texts.get(machine);
}

// macDigits returns the digits of a MAC address, or of three or more of its
// bytes, whether colons, dashes, dots or nothing part them.
function macDigits(word) {
  const groups = word.split(/[:.-]/);
  if (!/^[\da-f:.-]+$/.test(word) || /^\d{1,3}(\.\d{0,3})+$/.test(word)) return null;
  const digits = groups.map((group) => (groups.length === 6 && group ? group.padStart(2, "0") : group)).join("");
  return digits.length >= 6 ? digits : null;
}

const macsOf = (machine) => machine.nics.map((nic) => nic.mac.replaceAll(":", "").toLowerCase());

function matches(machine, { word, mac }) {
  return textOf(machine).includes(word) ||
    (word.length >= minUUIDPrefix && machine.id.startsWith(word)) ||
    (mac !== null && macsOf(machine).some((digits) => digits.includes(mac)));
}

function isExactly(machine, { word, mac }) {
  return machine.name.toLowerCase() === word ||
    machine.nics.some((nic) => nic.address === word) ||
    (mac !== null && macsOf(machine).includes(mac));
}

// search returns the machines that match every word. The one that the query
// names comes first, and then those whose whole name or address is a word.
export function search(machines, query) {
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean).map((word) => ({ word, mac: macDigits(word) }));
  const ranks = [[], [], []];
  for (const machine of machines) {
    if (!terms.every((term) => matches(machine, term))) continue;
    ranks[machine.name === query.trim() ? 0 : terms.some((term) => isExactly(machine, term)) ? 1 : 2].push(machine);
  }
  return ranks.flat();
}
