import { get } from "../api.js";
import { poll, serially, sleep, whileVisible } from "../async.js";
import { openEvents } from "../events.js";

const retryGap = 2000;
// An outage of libvirt raises no event. Asking also keeps the session alive.
const probeGap = 5000;
// More changed machines than this are read as one whole list.
const maxNamed = 100;

const names = new Intl.Collator(undefined, { numeric: true });

// Fleet is a live copy of the list of machines. An event only says which of
// them to read again.
export class Fleet {
  // machines is sorted by name, and null until it has been read.
  machines = null;
  // problem says why the copy may be out of date.
  problem = "";
  streaming = false;

  #byID = new Map();
  #order = [];
  #stale = new Set();
  #allStale = false;
  #changes = new EventTarget();
  #signal;

  constructor(signal) {
    this.#signal = signal;
    whileVisible(signal, (visible) => this.#listen(visible));
    poll(probeGap, signal, this.#refresh);
  }

  // find takes a UUID or a name.
  find(id) {
    return this.#byID.get(id.toLowerCase()) ?? this.machines?.find((machine) => machine.name === id);
  }

  // watch calls back now and after each change, with a test for whether a
  // machine's id may be among those that changed.
  watch(signal, callback) {
    this.#changes.addEventListener("change", (event) => callback(event.detail), { signal });
    callback(() => true);
  }

  #announce(touched = () => false) {
    this.#changes.dispatchEvent(new CustomEvent("change", { detail: touched }));
  }

  async #listen(signal) {
    while (!signal.aborted) {
      // The list is read after subscribing, so that no change falls between.
      const events = await openEvents(signal).catch(() => null);
      this.streaming = events !== null;
      this.#allStale = true;
      this.#refresh();
      try {
        for await (const event of events ?? []) this.#note(event);
      } catch {
        // A stream that breaks is reopened like one that ends.
      }
      if (signal.aborted) return;
      this.streaming = false;
      this.#announce();
      await sleep(retryGap, signal);
    }
  }

  #note(event) {
    const id = event.OriginOfCondition?.["@odata.id"].match(/\/Systems\/([0-9a-f-]+)$/)?.[1];
    if (id) this.#stale.add(id);
    else if (event.MessageId.endsWith(".EventBufferExceeded")) this.#allStale = true;
    else return;
    this.#refresh();
  }

  #refresh = serially(async () => {
    const ids = this.#stale;
    const all = this.#allStale || ids.size > maxNamed;
    this.#stale = new Set();
    this.#allStale = false;
    try {
      const list = await get(all ? "api/machines" : `api/machines?only=${[...ids]}`, this.#signal);
      if (all || this.machines) this.#merge(list, all ? [...this.#byID.keys()] : ids);
      this.problem = "";
      this.#announce((id) => all || ids.has(id));
    } catch (error) {
      this.#allStale = true;
      this.problem = error.message;
      this.#announce();
    }
    // Events gather meanwhile, for longer in a large fleet.
    await sleep(all ? 50 + this.#byID.size / 10 : 50, this.#signal);
  });

  // merge replaces the machines that were asked for with those that were found.
  #merge(found, asked) {
    const renamed = found.some((machine) => this.#byID.get(machine.id)?.name !== machine.name);
    for (const id of asked) this.#byID.delete(id);
    for (const machine of found) this.#byID.set(machine.id, machine);
    if (renamed || this.#byID.size !== this.#order.length) {
      this.#order = [...this.#byID.values()].sort((a, b) => names.compare(a.name, b.name)).map(({ id }) => id);
    }
    this.machines = this.#order.map((id) => this.#byID.get(id));
  }
}
