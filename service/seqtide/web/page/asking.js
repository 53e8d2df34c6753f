// Keeps the answer to one question current, with at most one request under way.

const RETRY_MS = 1500;

export class Asking {
  #question = null;
  #round = null;
  #asked = null;
  #controller = null;
  #onChange;

  /** The answers so far, oldest first, and why the last request failed. */
  answers = [];
  error = null;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get busy() {
    return Boolean(this.#controller);
  }

  /** A new `question` (any JSON, or null for none) forgets the answers; a new `round` asks it again. */
  want(question, round, ask) {
    if (JSON.stringify(question) !== this.#question) {
      this.#controller?.abort();
      this.#question = JSON.stringify(question);
      [this.#controller, this.#asked, this.answers, this.error] = [null, null, [], null];
    }
    this.#round = round;
    if (question && round && round !== this.#asked && !this.busy) this.#run(ask);
  }

  async #run(ask) {
    const controller = (this.#controller = new AbortController());
    this.#asked = this.#round;
    const outcome = await ask(controller.signal).then(
      (answer) => ({ answer }),
      (error) => ({ error }),
    );
    if (controller.signal.aborted) return;
    const { answer, error } = outcome;
    if (answer) this.answers = [...this.answers.filter((old) => old.end !== answer.end), answer];
    [this.#controller, this.error] = [null, error?.message ?? null];
    if (error && "status" in error && error.status !== 400) setTimeout(() => this.#retry(), RETRY_MS);
    this.#onChange();
  }

  #retry() {
    if (this.error) this.#asked = null;
    this.#onChange();
  }
}
