// Runs inside the guest. It starts a script, and collects what the script has for the host as lines of text: a tag,
// then JSON. A script can replace any global, so the host trusts nothing in a line but its framing.
(prelude, random) => {
  "use strict";
  const { parse, stringify } = JSON;
  const evaluate = eval;
  const [NativeError, NativePromise, text] = [Error, Promise, String];
  const waiting = Object.create(null);
  let outbox = "";
  let asked = 0;
  let answered = 0;
  let started = false;

  // The engine's own generator would give every run the same numbers, and its timer the image's origin.
  Math.random = () => random();
  delete globalThis.performance;

  const post = (tag, value) => {
    outbox += tag + (stringify(value) ?? "") + "\n";
  };
  const host = {
    call(request) {
      post("?", request ?? null);
      return new NativePromise((resolve) => {
        waiting[asked++] = resolve;
      });
    },
    send: (request) => post("!", request ?? null),
  };

  const attempt = (read, otherwise) => {
    try {
      return read();
    } catch {
      return otherwise;
    }
  };
  const fail = (thrown) => {
    const isObject = typeof thrown === "object" && thrown !== null;
    const isError = attempt(() => thrown instanceof NativeError, false);
    const message = () => (isObject ? text(thrown.message ?? stringify(thrown)) : text(thrown));
    const parts = [
      stringify(attempt(message, "")),
      stringify(isError ? attempt(() => text(thrown.name), "Error") : ""),
      stringify(isError ? attempt(() => text(thrown.stack), "") : ""),
      stringify((isObject && attempt(() => stringify({ ...thrown }))) || "{}"),
    ];
    outbox += `x[${parts[0]},${parts[1]},${parts[2]},${parts[3]}]\n`;
  };

  const start = async (message) => {
    try {
      const [code, input] = parse(message);
      post("=", await prelude(evaluate(code), input, host));
    } catch (thrown) {
      fail(thrown);
    }
  };
  const settle = (message) => {
    try {
      const answers = parse(message);
      for (let index = 0; index < answers.length; index++) {
        waiting[answered](answers[index]);
        delete waiting[answered++];
      }
    } catch (thrown) {
      fail(thrown);
    }
  };

  const enter = (message) => {
    if (started) return settle(message);
    started = true;
    start(message);
  };
  const take = () => {
    const lines = outbox;
    outbox = "";
    return lines;
  };
  return [enter, take];
}
