// Keeps the answer to one question current, with at most one request under way.
import { Series } from "./series.js";

const RETRY_MS = 1500;

export class Asking {
  #question = null;
  #round = null;
  #controller = null;
  #onChange;

  /** The latest answer, all of them by their `end`, and why the last request failed. */
  answer = null;
  series = new Series();
  error = null;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get busy() {
    return Boolean(this.#controller);
  }

  /**
   * A new `question` (any JSON, or null for none) forgets the answers. A new `round` asks it again,
   * unless the reader is `paused` and has an answer.
   */
  want(question, { round, paused }, ask) {
    if (JSON.stringify(question) !== this.#question) {
      this.#controller?.abort();
      this.#question = JSON.stringify(question);
      [this.#controller, this.#round, this.answer, this.error] = [null, null, null, null];
      this.series = new Series();
    }
    const due = round && round !== this.#round && !(paused && this.answer);
    if (question && due && !this.busy) this.#run(round, ask);
  }

  async #run(round, ask) {
    const controller = (this.#controller = new AbortController());
    this.#round = round;
    const { answer, error } = await ask(controller.signal).then(
      (answer) => ({ answer }),
      (error) => ({ error }),
    );
    if (controller.signal.aborted) return;
    [this.#controller, this.answer, this.error] = [null, answer ?? this.answer, error ?? null];
    if (answer?.end) this.series.add(answer);
    if (error?.passing) setTimeout(() => this.#retry(), RETRY_MS);
    this.#onChange();
  }

  #retry() {
    if (this.error?.passing) this.#round = null;
    this.#onChange();
  }
}
