// Builds a script's `ctx`. It runs in the script's own sandbox, so it checks nothing: the host does.
(() => {
  const { stringify } = JSON;
  const { assign, defineProperty, keys } = Object;
  const isField = Object.prototype.propertyIsEnumerable;
  const METHODS = [
    "find", "findOne", "count", "aggregate", "insert", "update", "delete", "upsert", "updateMany", "deleteMany",
  ];
  const isObject = (value) => typeof value === "object" && value !== null;

  // A refusal that the script has not awaited by its end is handed back to the host, or a write would be lost unseen.
  const refusals = [];
  let hasEnded = false;

  function ask(host, method, object, args) {
    const error = new Error(); // before the wait, so that it has the caller's line
    let isAwaited = false;
    const promise = host.call({ method, object, args }).then((answer) => {
      if (!answer.error) return answer.value;
      const handBack = () => host.send({ method: "unawaited", args: [answer.error] });
      if (hasEnded) handBack();
      else refusals.push(() => isAwaited || handBack());
      throw assign(error, answer.error);
    });
    // `await`, `then` and `Promise.all` each read this.
    return defineProperty(promise, "constructor", { get: () => ((isAwaited = true), Promise) });
  }

  function end(result) {
    hasEnded = true;
    for (let index = 0; index < refusals.length; index++) refusals[index]();
    return result;
  }

  function apiOf(host) {
    const api = {
      object(name) {
        const records = {};
        for (const method of METHODS) records[method] = (...args) => ask(host, method, name, args);
        return records;
      },
      async transaction(work) {
        await ask(host, "begin");
        let result;
        try {
          result = await work(api);
        } catch (error) {
          await ask(host, "rollback");
          throw error;
        }
        await ask(host, "commit");
        return result;
      },
    };
    return api;
  }

  function logOf(host) {
    const log = {};
    for (const level of ["debug", "info", "warn", "error"]) {
      log[level] = (message, data) => void host.send({ method: "log", args: [level, String(message), data] });
    }
    return log;
  }

  function cryptoOf(host) {
    const digit = (kind) => Math.floor(kind === "x" ? Math.random() * 16 : 8 + Math.random() * 4).toString(16);
    return {
      randomUUID() {
        host.send({ method: "randomUUID" });
        return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, digit);
      },
    };
  }

  // Most scripts use none of these, so each is made when it is first read.
  const HOST = Symbol("host");
  const lazy = {};
  const makers = {
    api: apiOf,
    log: logOf,
    crypto: cryptoOf,
    title: (host) => (lookup) => ask(host, "title", null, [lookup]),
  };
  for (const name of keys(makers)) {
    defineProperty(lazy, name, {
      get() {
        return defineProperty(this, name, { value: makers[name](this[HOST]) })[name];
      },
    });
  }

  // `data` and `options` are no fields, so they are left out of the input's keys.
  function withAliases(fields, input, { hasData, options }) {
    if (!hasData) defineProperty(fields, "data", { get: () => input, set: (more) => void assign(input, more) });
    if (options) defineProperty(fields, "options", { value: options, writable: true });
    return input;
  }

  // What a before-hook did: the values that it set, and the names that it deleted. To assign a value counts even if it
  // is the same, and to hand it back does not. `structured` names the values that can be changed in place.
  async function edits(run, ctx, hook) {
    const fields = ctx.input;
    const before = { ...fields };
    const texts = { __proto__: null };
    const touched = { __proto__: null };
    for (const name of hook.structured) texts[name] = stringify(fields[name]);
    const proxy = new Proxy(fields, {
      set: (target, name, value) => ((touched[name] = true), Reflect.set(target, name, value)),
      deleteProperty: (target, name) => ((touched[name] = true), Reflect.deleteProperty(target, name)),
      defineProperty: (target, name, how) => ((touched[name] = true), Reflect.defineProperty(target, name, how)),
    });
    ctx.input = withAliases(fields, proxy, hook);
    const returned = end(await run());
    let after = fields;
    let suspects = texts;
    if (ctx.input !== proxy || (isObject(returned) && !Array.isArray(returned))) {
      after = { ...ctx.input, ...(isObject(returned) && !Array.isArray(returned) ? returned : null) };
      suspects = { ...before, ...after };
    }
    for (const name of keys(suspects)) {
      if (name in texts ? stringify(after[name]) !== texts[name] : after[name] !== before[name]) touched[name] = true;
    }
    const changed = { __proto__: null };
    const removed = [];
    for (const name of keys(touched)) {
      if (isField.call(after, name) && after[name] !== undefined) changed[name] = after[name];
      else removed.push(name);
    }
    return [changed, removed];
  }

  return (body, { values, parameters, hook }, host) => {
    const ctx = Object.setPrototypeOf(values, lazy);
    ctx[HOST] = host;
    const run = () => (parameters[0] === "ctx" ? body(ctx) : body(ctx.input, ctx));
    if (!hook) return run().then(end);
    if (hook.structured) return edits(run, ctx, hook);
    withAliases(ctx.input, ctx.input, hook);
    return run().then(() => end());
  };
})()
