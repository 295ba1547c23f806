import { request } from "./api.js";

// openEvents resolves once the service has subscribed us, to an iterator over
// Redfish event records. EventSource would not send the session's header.
export async function openEvents(signal) {
  const response = await request("/redfish/v1/EventService/SSE", { signal, headers: { Accept: "text/event-stream" } });
  return records(response.body.pipeThrough(new TextDecoderStream()).getReader());
}

async function* records(reader) {
  let partial = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (partial + chunk.value).split("\n");
    partial = lines.pop();
    for (const line of lines) {
      if (line.startsWith("data:")) yield* JSON.parse(line.slice("data:".length)).Events;
    }
  }
}
