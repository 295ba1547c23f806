import { get } from "../api.js";
import { poll, serially } from "../async.js";

const refreshGap = 500;
// A copy is no longer called live once an update is this late.
const patience = 3000;

const names = new Intl.Collator(undefined, { numeric: true });

// Fleet is a copy of the list of machines, which asks again and again what has
// changed. Unlike a stream, that cannot fall silent unnoticed, and holds none
// of the six connections that a browser has for all its windows.
export class Fleet {
  // machines is sorted by name, and null until it has been read.
  machines = null;
  downloads = [];
  // unreadable says, by id, why a machine may be out of date though the rest is not.
  unreadable = {};
  // live tells that the copy is current. Otherwise it is from readAt, and
  // problem says why, unless the tab was only hidden.
  live = false;
  readAt = null;
  problem = "";

  #byID = new Map();
  #order = [];
  #cursor = "";
  #changes = new EventTarget();
  #signal;
  #onUser;

  // onUser gets the account, as it is now, with each update.
  constructor(signal, onUser) {
    this.#signal = signal;
    this.#onUser = onUser;
    poll(refreshGap, signal, this.refresh);
    document.addEventListener("visibilitychange", () => document.hidden && this.#doubt(this.problem), { signal });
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

  refresh = serially(async () => {
    const late = setTimeout(() => this.#doubt("The service does not answer."), patience);
    const update = await this.#read().catch((error) => this.#doubt(error.message));
    clearTimeout(late);
    if (update) this.#onUser(update.user);
    if (update && !this.#signal.aborted) this.#apply(update);
  });

  async #read() {
    const since = (cursor) => get(`api/machines?since=${cursor}`, this.#signal);
    const update = await since(this.#cursor);
    const added = update.machines.filter(({ id }) => !this.#byID.has(id));
    // An update does not name the machines that are gone.
    return update.whole || this.#byID.size + added.length === update.count ? update : since("");
  }

  #apply({ cursor, whole, machines, downloads, unreadable }) {
    const state = () => JSON.stringify([this.live, this.problem, this.downloads, this.unreadable]);
    const before = state();
    Object.assign(this, { live: !document.hidden, readAt: new Date(), problem: "", downloads, unreadable });
    this.#cursor = cursor;
    const changed = new Set(machines.map(({ id }) => id));
    if (whole || changed.size > 0) this.#merge(machines, whole);
    else if (state() === before) return;
    this.#announce((id) => changed.has(id));
  }

  #merge(machines, whole) {
    const reordered = whole || machines.some((machine) => this.#byID.get(machine.id)?.name !== machine.name);
    if (whole) this.#byID.clear();
    for (const machine of machines) this.#byID.set(machine.id, machine);
    if (reordered) this.#order = [...this.#byID.values()].sort((a, b) => names.compare(a.name, b.name)).map(({ id }) => id);
    this.machines = this.#order.map((id) => this.#byID.get(id));
  }

  #doubt(problem) {
    Object.assign(this, { live: false, problem });
    this.#announce(() => false);
  }

  #announce(touched) {
    this.#changes.dispatchEvent(new CustomEvent("change", { detail: touched }));
  }
}
