// The page: asks for the service's status once a second, and says so when none comes.

import { arrange } from "./dom.js";
import { Feed } from "./feed.js";
import { clock } from "./format.js";
import { showKept } from "./kept.js";
import { showPools } from "./pools.js";
import { ask, repeat } from "./service.js";
import { Stage } from "./stage.js";

const STATUS_INTERVAL_MS = 1000;
const BUSY_JOBS = 8; // with this many waiting, the pools want all the CPU there is
const feeds = new WeakMap();
let goneSince = null;

function card(name) {
  const feed = new Feed(name);
  feeds.set(feed.root, feed);
  return feed.root;
}

function showLink(state, tone, problem) {
  const link = document.getElementById("link");
  const notice = document.getElementById("notice");
  link.textContent = state;
  link.dataset.tone = tone;
  if (notice.textContent !== (problem ?? "")) notice.textContent = problem;
  notice.hidden = !problem;
  document.body.classList.toggle("gone", goneSince !== null);
  document.title = problem ? `${state} · pickapart` : "pickapart";
}

repeat(() => STATUS_INTERVAL_MS, async () => {
  const status = await ask("status").catch(() => null);
  if (!status) {
    goneSince ??= Date.now();
    showLink("No service", "bad", `The service has been gone since ${clock(goneSince)}. This page comes back with it.`);
    return;
  }
  goneSince = null;
  showLink(...(status.problem ? ["Stalled", "bad", status.problem] : ["Live", "good"]));
  Stage.lowConfidence = status.low_confidence;
  Feed.isServiceBusy = status.pools.some(([, workers, queued]) => workers && queued >= BUSY_JOBS);
  const reports = new Map(status.feeds);
  for (const root of arrange(document.getElementById("feeds"), [...reports.keys()], card)) {
    feeds.get(root).update(reports.get(root.dataset.key), status.now);
  }
  showPools(status.problem ? [] : status.pools);
  showKept(status.kept);
});
