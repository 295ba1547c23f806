import { bootTarget, fileName, modes, targets } from "../words.js";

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
      ...(target === "None" ? [] : [target, targets[target]]),
      ...machine.media.flatMap((url) => [url, fileName(url)]),
      ...machine.nics.flatMap((nic) => [nic.mac, nic.address]),
    ].join(" ").toLowerCase());
  }
  return texts.get(machine);
}

// search returns the machines that match every word.
export function search(machines, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (machine, word) =>
    textOf(machine).includes(word) || (word.length >= minUUIDPrefix && machine.id.startsWith(word));
  return machines.filter((machine) => words.every((word) => matches(machine, word)));
}
