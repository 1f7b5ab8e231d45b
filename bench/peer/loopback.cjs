// Preloaded into ObjectStack, which has no setting for its address and would listen on every interface.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (first, ...rest) {
  const callback = rest.filter((each) => typeof each === "function");
  if (typeof first === "number") return listen.call(this, first, "127.0.0.1", ...callback);
  if (first?.port !== undefined) return listen.call(this, { ...first, host: "127.0.0.1" }, ...callback);
  return listen.call(this, first, ...rest);
};
