// Builds a script's `ctx`. It runs in the script's own sandbox, so it checks nothing: the host does.
(() => {
  const { parse, stringify } = JSON;
  const { assign, defineProperty, hasOwn, keys } = Object;
  const METHODS = [
    "find", "findOne", "count", "aggregate", "insert", "update", "delete", "upsert", "updateMany", "deleteMany",
  ];
  const isObject = (value) => typeof value === "object" && value !== null;

  async function ask(host, method, object, args) {
    const error = new Error(); // before the wait, so that it has the caller's line
    const answer = await host.call({ method, object, args });
    if (answer.error) throw assign(error, answer.error);
    return answer.value;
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

  // What a before-hook did. To assign a value counts even if it is the same, and to hand it back does not.
  async function edits(run, ctx, hook) {
    const fields = ctx.input;
    const before = parse(stringify(fields));
    const assigned = new Set();
    const set = (target, name, value) => (assigned.add(name), Reflect.set(target, name, value));
    ctx.input = withAliases(fields, new Proxy(fields, { set }), hook);
    const proxy = ctx.input;
    const returned = await run();
    let after = ctx.input === proxy ? fields : { ...ctx.input };
    if (isObject(returned) && !Array.isArray(returned)) after = { ...after, ...returned };
    const changed = { __proto__: null };
    for (const name of keys(after)) {
      const value = after[name];
      const same = value === before[name] || (isObject(value) && stringify(value) === stringify(before[name]));
      if (!same || assigned.has(name)) changed[name] = value;
    }
    return [changed, keys(before).filter((name) => !hasOwn(after, name) || after[name] === undefined)];
  }

  return async (body, { values, parameters, hook }, host) => {
    const ctx = Object.setPrototypeOf(values, lazy);
    ctx[HOST] = host;
    const run = () => body(...parameters.map((name) => (name === "ctx" ? ctx : ctx.input)));
    if (!hook) return run();
    if (hook.edits) return edits(run, ctx, hook);
    withAliases(ctx.input, ctx.input, hook);
    await run();
  };
})()
