// Failovers, each as a timeline, and the log of events.

import { h } from "./dom.js";
import { badge, card, clock, count, duration, empty, linkTo, millisOf, named } from "./words.js";

const shownFailovers = 20;
const shownEvents = 40;

const outcomes = {
  running: ["bad", "Under way"], switched: ["ok", "Failed over"], kept: ["plain", "Primary kept"],
  aborted: ["warn", "Given up"], unknown: ["plain", "End not seen"],
};

const steps = {
  "+sdown": "Found down", "-sdown": "Answers again", "+odown": "A quorum agrees", "-odown": "The agreement ends",
  "+try-failover": "Stood for election", "+vote-for-leader": "Voted", "+elected-leader": "Won the election",
  "+selected-slave": "Chose", "+promoted-slave": "Promoted", "+config-update-from": "Heard the result from",
  "+switch-master": "Announced", "+slave-reconf-sent": "Repointing", "+slave-reconf-done": "Repointed",
  "+failover-end": "Finished", "+failover-end-for-timeout": "Stopped waiting for replicas",
  "-failover-abort-not-elected": "Not elected", "-failover-abort-no-good-slave": "No replica will do",
  "-failover-abort-slave-timeout": "The promotion timed out", "-monitor": "No longer watched",
};

// These name the primary only because every event names something.
const aboutTheGroup = /odown|try-failover|leader|failover-end|failover-abort|failover-state/;
const isFiller = (step) => !step.reason && /^\+failover-state-|^\+slave-reconf-inprog/.test(step.name);

// opened has the reader's choices, which outlast a timeline's place in the list.
const opened = new Map();

function step(event, started) {
  const level = /^\+[so]down|abort/.test(event.name) ? "bad" : event.name === "+switch-master" ? "ok" : "";
  return h("li", { class: level },
    h("span.offset", null, duration(Math.max(millisOf(event.time) - started, 0))),
    h("div", null,
      h("b", null, steps[event.name] ?? "Went on"), " ",
      !aboutTheGroup.test(event.name) && event.addr && [h("span.addr", null, event.addr), " "],
      h("code", null, event.name),
      event.reason && h("p", null, event.reason)));
}

function phases(failover) {
  const shade = (phase) => `phase-${phase.name}`;
  return failover.phases.length > 1 && [
    h("div.phases", { "aria-hidden": "true" }, failover.phases.map((phase) => h("i", { class: shade(phase), vars: { share: phase.ms * 1000 } }))),
    h("ul.legend", null, failover.phases.map((phase) => h("li", null, h("i", { class: shade(phase) }), phase.name, h("b", null, duration(phase.ms))))),
  ];
}

function timeline(failover, openAtFirst, withGroup) {
  const key = `${withGroup} ${failover.epoch} ${failover.outcome} ${failover.started} ${failover.group}`;
  const open = opened.get(key) ?? openAtFirst;
  const switched = failover.outcome === "switched";
  const [level, text] = outcomes[failover.outcome] ?? ["plain", failover.outcome];
  const ontoggle = ({ target }) => target.open !== open && opened.set(key, target.open);
  return h("details.failover", { key, open, ontoggle },
    h("summary", null,
      badge(level, switched && !failover.primary_down ? "Switched" : text),
      withGroup && h("a", { href: linkTo(failover.group) }, named(failover.group)),
      h("span.addr", null, failover.from, failover.to && ` → ${failover.to}`),
      h("span.when", null, failover.outcome !== "running" && h("b", null, duration(failover.ms)), clock(failover.started))),
    phases(failover),
    h("ol.steps", null, failover.steps.filter((event) => !isFiller(event)).map((event) => step(event, millisOf(failover.started)))),
    failover.omitted_steps > 0 && empty(`${count(failover.omitted_steps, "step")} in the middle were not kept.`),
    h("p.witness", null, `As seen by ${failover.witness ? `the supervisor at ${failover.witness}` : "this supervisor"}`,
      failover.led ? ", which led it." : switched ? ", an onlooker. No leader has given its account." : "."));
}

export function failoverCard(failovers, withGroup) {
  const note = failovers.length > shownFailovers && `the last ${shownFailovers} of ${failovers.length}; picket history lists all`;
  return card("Failovers", note,
    failovers.slice(0, shownFailovers).map((failover, i) => timeline(failover, i === 0 && !withGroup, withGroup)),
    failovers.length === 0 && empty("None on record."));
}

export function eventCard(events) {
  const row = (event) => h("li", { key: event.id }, clock(event.time), h("code", null, event.name),
    h("span", null, named(event.payload), event.reason && h("em", null, event.reason)));
  return card("Events", "newest first",
    events.length === 0 ? empty("None lately.") : h("ol.events", { tabindex: 0, "aria-label": "Events" }, events.slice(-shownEvents).reverse().map(row)));
}
