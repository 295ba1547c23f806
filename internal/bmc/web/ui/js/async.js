// sleep ends early when its signal does.
export function sleep(millis, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : millis);
    signal.addEventListener("abort", wake);
  });
}

// whileVisible starts a task whenever the tab comes into view, and aborts it
// when the tab is hidden. A browser has six connections for a server, so six
// hidden tabs that each held a stream would starve the one in front.
export function whileVisible(signal, task) {
  let run;
  const follow = () => {
    run?.abort();
    run = new AbortController();
    if (!document.hidden && !signal.aborted) task(run.signal);
  };
  document.addEventListener("visibilitychange", follow, { signal });
  signal.addEventListener("abort", follow);
  follow();
}

// poll repeats a task while the tab is in view.
export function poll(millis, signal, task) {
  whileVisible(signal, async (visible) => {
    while (!visible.aborted) {
      await task();
      await sleep(millis, visible);
    }
  });
}

// serially returns a function that starts a task, or has it run once more if it
// is running. Answers then never overtake each other.
export function serially(task) {
  let running, again;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
