import { get } from "../api.js";
import { serially, sleep } from "../async.js";

const retryGap = 1000;

export const systemURI = (id) => `/redfish/v1/Systems/${id}`;

// partOf reads what is below a system, or returns undefined if this BMC has no such thing.
export const partOf = (id, path, signal) =>
  get(systemURI(id) + path, signal).catch((error) => (error.status === 404 ? undefined : Promise.reject(error)));

const parts = {
  root: "",
  media: "/VirtualMedia?$expand=.",
  nics: "/EthernetInterfaces?$expand=.",
  storage: "/SimpleStorage?$expand=.",
  secureBoot: "/SecureBoot",
};

// watchSystem reads a machine's Redfish resources whenever it changes. The
// callback gets the latest of each part that could ever be read, and any error.
export function watchSystem({ fleet, id, signal }, callback) {
  const system = {};
  const read = serially(async () => {
    const results = await Promise.allSettled(Object.entries(parts).map(async ([name, path]) => {
      system[name] = await partOf(id, path, signal);
    }));
    if (signal.aborted) return;
    const error = results.find((result) => result.reason)?.reason;
    callback(system, error);
    if (error) {
      await sleep(retryGap, signal);
      read();
    }
  });
  fleet.watch(signal, (touched) => touched(id) && read());
}
