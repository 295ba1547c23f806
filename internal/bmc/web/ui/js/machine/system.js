import { get } from "../api.js";
import { serially, sleep } from "../async.js";

const retryGap = 3000;

export const systemURI = (id) => `/redfish/v1/Systems/${id}`;

const parts = {
  root: "",
  media: "/VirtualMedia?$expand=.",
  nics: "/EthernetInterfaces?$expand=.",
  storage: "/SimpleStorage?$expand=.",
  secureBoot: "/SecureBoot",
  log: "/LogServices/EventLog/Entries",
};

// watchSystem reads a machine's Redfish resources whenever it changes. The
// callback gets the latest of each part that could ever be read, and any error.
export function watchSystem({ fleet, id, signal }, callback) {
  const system = {};
  const read = serially(async () => {
    const results = await Promise.allSettled(Object.entries(parts).map(async ([name, path]) => {
      system[name] = await get(systemURI(id) + path, signal);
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
