// The feed keeps a copy of what the supervisor knows. Lag has no event, so it polls; an event makes it poll at once.

const requestTimeout = 5000;
const minPause = 250;
const retryPause = 1000;
// The stream has a heartbeat every 15 s.
const streamSilence = 40000;
const keptEvents = 500;
const keptLags = 60;
const failoverEvent = /down$|failover|switch-master|leader|-slave$|slave-reconf|^gap$|^start$/;

export const state = {
  supervisor: null, views: [], failovers: [], events: [],
  // lags has the recent readings of each replica, by lagKey.
  lags: new Map(),
  readAt: null,
  // errors has the reason why each part cannot be read.
  errors: {},
};

export const lagKey = (group, node) => `${node.addr} ${group.name}`;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A hidden tab asks for nothing, and holds none of the browser's six connections to the supervisor.
async function visible() {
  while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

async function get(path, options) {
  // The page's own URL may hold a login, which fetch refuses.
  const response = await fetch(new URL(path, location.origin + location.pathname), options);
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `status ${response.status}`);
}

const explain = (error) => (error.name === "Error" ? error.message : "the supervisor does not answer");

// poll reads a path again after each pause. It returns a function that cuts the pause short.
function poll(part, path, pause, take, changed) {
  let wake = () => {};
  (async () => {
    for (;;) {
      await visible();
      const woken = new Promise((resolve) => (wake = resolve));
      try {
        take(await (await get(path, { signal: AbortSignal.timeout(requestTimeout) })).json());
        delete state.errors[part];
      } catch (error) {
        state.errors[part] = explain(error);
      }
      changed();
      await Promise.all([sleep(minPause), Promise.race([woken, sleep(state.errors[part] ? retryPause : pause())])]);
    }
  })();
  return () => wake();
}

function takeGroups(supervisor) {
  const lags = new Map();
  for (const group of supervisor.groups) {
    for (const node of group.replicas.filter((replica) => "lag_bytes" in replica)) {
      const key = lagKey(group, node);
      lags.set(key, [...(state.lags.get(key) ?? []), node.lag_bytes].slice(-keptLags));
    }
  }
  Object.assign(state, { supervisor, lags, readAt: new Date() });
}

async function readStream(place, take) {
  const stop = new AbortController();
  const abort = () => stop.abort();
  document.addEventListener("visibilitychange", abort, { signal: stop.signal });
  let silence = setTimeout(abort, requestTimeout);
  try {
    const response = await get("v1/events", { signal: stop.signal, headers: { "Last-Event-ID": place.id } });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
      clearTimeout(silence);
      silence = setTimeout(abort, streamSilence);
      const messages = (rest + chunk.value).split("\n\n");
      rest = messages.pop();
      const events = [];
      for (const line of messages.flatMap((message) => message.split("\n"))) {
        if (line.startsWith("id: ")) place.id = line.slice(4);
        if (line.startsWith("data: ")) events.push(JSON.parse(line.slice(6)));
      }
      take(events);
    }
  } finally {
    clearTimeout(silence);
    abort();
  }
}

export async function follow(changed) {
  let failoverAt = 0;
  const wakeGroups = poll("groups", "v1/groups", () => 1000, takeGroups, changed);
  const wakeViews = poll("supervisors", "v1/supervisors", () => 2000, (body) => (state.views = body.supervisors), changed);
  // A leader goes on after the others' last event.
  const historyPause = () => (Date.now() - failoverAt < 10000 ? 1000 : 30000);
  const wakeHistory = poll("history", "v1/history?with=peers", historyPause, (body) => (state.failovers = body.failovers), changed);
  const take = (events) => {
    delete state.errors.events;
    state.events = [...state.events, ...events].slice(-keptEvents);
    if (events.some((event) => failoverEvent.test(event.name))) {
      failoverAt = Date.now();
      wakeHistory();
      wakeViews();
    }
    if (events.length > 0) wakeGroups();
    changed();
  };
  for (const place = { id: "0" }; ; await sleep(retryPause)) {
    await visible();
    const reason = await readStream(place, take).then(() => "the supervisor has closed the stream", explain);
    if (!document.hidden) state.errors.events = reason;
    wakeGroups();
    changed();
  }
}
