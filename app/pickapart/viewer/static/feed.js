// One feed's card: its latest frame, its pace and its counts.

import { arrange, fill, fromTemplate } from "./dom.js";
import { brief, duration, whole } from "./format.js";
import { Latency } from "./latency.js";
import { colour } from "./objects.js";
import { ask, framePath, outlinesOf, repeat } from "./service.js";
import { Stage } from "./stage.js";

const FRAME_INTERVAL_MS = 250;
const BUSY_INTERVAL_MS = 1000; // the browser may be drawing on the service's own cores
const SILENCE_S = 10; // after this long the card says when the last frame came

export class Feed {
  static isServiceBusy = false;

  #latency = new Latency();
  #status = null;
  #view = null;
  #models = [];
  #paused = false;
  #wasPlaced = false;

  constructor(name) {
    this.name = name;
    this.root = fromTemplate("feed").firstElementChild;
    this.stage = new Stage(this.root.querySelector(".stage"), {
      isStill: () => this.#paused,
      onChoose: () => this.#paused || this.#pause(true),
    });
    this.stage.clear("Waiting for a frame");
    fill(this.root, { h2: name });
    this.root.querySelector(".pause").onclick = () => this.#pause(!this.#paused);
    repeat(() => (Feed.isServiceBusy ? BUSY_INTERVAL_MS : FRAME_INTERVAL_MS), () => this.#fetchFrame());
  }

  update(status, now) {
    const { state, recorder } = status;
    const silence = now - (recorder?.last_frame_at ?? now);
    const detail = [state.detail, silence > SILENCE_S && `last frame ${duration(silence)} ago`].filter(Boolean);
    fill(this.root, { ".state": state.word, ".detail": detail.join(" · "), ".rate": "–" });
    this.root.querySelector(".state").dataset.tone = state.tone;
    if (!recorder) return; // Redis cannot be asked: the last counts stay

    this.#status = status;
    const latency = this.#latency.add(status.latency_sum_s, status.latency_count);
    fill(this.root, {
      ".rate": recorder.rate ? brief(recorder.rate) : "0",
      ".latency": latency === null ? "–" : duration(latency),
    });
    for (const outcome of ["ok", "failed", "dropped"]) {
      const count = recorder.frames[outcome] ?? 0;
      fill(this.root, { [`.${outcome}`]: whole(count) });
      this.root.querySelector(`.${outcome}`).classList.toggle("some", count > 0);
    }
    this.#showCounts();
  }

  /** Only for a card that can be seen. False when the card has left the page for good. */
  async #fetchFrame() {
    if (this.#wasPlaced && !this.root.isConnected) return false;
    this.#wasPlaced = this.root.isConnected;
    const { top, bottom } = this.root.getBoundingClientRect();
    if (this.#paused || top > innerHeight || bottom < 0 || document.body.classList.contains("gone")) return true;
    try {
      const view = await ask("latest", { feed: this.name, after: this.#view?.id ?? "" });
      const preview = view?.preview && `data:image/jpeg;base64,${view.preview}`;
      if (view && !this.#paused && (await this.stage.show(view, preview))) {
        this.#view = view;
        this.#models = [...(await outlinesOf(view.recipe)).keys()];
        this.#showCounts();
      }
    } catch {
      // The next status says whether the service is gone.
    }
    return true;
  }

  /** A paused frame is fetched again at full size, and can be downloaded. */
  async #pause(paused) {
    const download = this.root.querySelector(".download");
    this.#paused = paused;
    this.root.classList.toggle("paused", paused);
    fill(this.root, { ".pause": paused ? "Resume" : "Pause" });
    download.hidden = true;
    this.stage.hold();
    if (!paused || !this.#view?.preview) return;
    download.href = framePath(this.#view.id, "original");
    download.hidden = !(await this.stage.show(this.#view, framePath(this.#view.id, "picture.png")).catch(() => false));
  }

  #showCounts() {
    if (!this.#status) return;
    const tracked = Object.keys(this.#status.counted).length > 0;
    const totals = new Map(Object.entries(tracked ? this.#status.counted : this.#status.recorder.detections));
    const result = this.#view?.result;
    const fibers = this.#view?.no_count ? [] : (result?.fibers ?? []);
    const seen = [...(result?.parts ?? []).map(({ model }) => model), ...fibers.map(() => "fiber")];
    const names = [...new Set([...this.#models, ...totals.keys()])];
    const rows = arrange(this.root.querySelector(".counts"), names, () => fromTemplate("count").firstElementChild);
    rows.forEach((row, place) => {
      const name = names[place];
      const now = seen.filter((model) => model === name).length;
      fill(row, { ".name": name, ".now": now ? `×${now}` : "", ".total": whole(totals.get(name) ?? 0) });
      row.title = name;
      row.querySelector(".swatch").style.background = colour(place);
    });
    const total = tracked ? "Counted on the belt, each part once" : "Found in all stored frames";
    const uncounted = Object.entries(this.#status.recorder.uncounted).map(([why, count]) => `${whole(count)} ${why}`);
    const leftOut = uncounted.length ? `Fields left out: ${uncounted.join(", ")}` : "";
    fill(this.root, { ".caption": [names.length && `${total} (× in this frame)`, leftOut].filter(Boolean).join(". ") });
  }
}
