// A feed's mean latency of late, from the growth of its histogram's sum and count.

const SAMPLES = 6; // one a second while frames come, so that a slow feed keeps its last few frames

export class Latency {
  #samples = [{ sum: 0, count: 0 }];

  /** The mean in seconds, or null before the first frame. */
  add(sum, count) {
    if (count < this.#samples.at(-1).count) this.#samples = [{ sum: 0, count: 0 }]; // the service was restarted
    if (count > this.#samples.at(-1).count) this.#samples = [...this.#samples, { sum, count }].slice(-SAMPLES);
    const first = this.#samples[this.#samples.length > 2 ? 1 : 0];
    return count ? (sum - first.sum) / (count - first.count) : null;
  }
}
