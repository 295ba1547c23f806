// sleep ends early when its signal, if any, does.
export function sleep(millis, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : millis);
    signal?.addEventListener("abort", wake);
  });
}

// whileVisible starts a task whenever the tab comes into view, and aborts it
// when the tab is hidden.
function whileVisible(signal, task) {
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
// is running. Answers then never overtake each other. The function resolves
// after a run that began after the call.
export function serially(task) {
  let last = Promise.resolve();
  let next;
  function run() {
    next = null;
    return task();
  }
  return () => (next ??= last = last.then(run, run));
}
