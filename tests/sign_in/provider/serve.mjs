// An OpenID Connect provider on loopback. It prints its address, and signs in whoever the `x-login` header names, as
// `SUBJECT EMAIL`. A subject that begins with `unverified` has not proved the address.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;
const emails = new Map();
const provider = new Provider(issuer, {
  clients: [{ client_id: "tenon", client_secret: "a secret: 100%", redirect_uris: process.argv.slice(2) }],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, name: "Ada", email: emails.get(sub), email_verified: !sub.startsWith("unverified") }),
  }),
});
const serve = provider.callback();
server.on("request", async (request, response) => {
  if (!request.url.startsWith("/interaction/")) return serve(request, response);
  const [accountId, email] = request.headers["x-login"].split(" ");
  emails.set(accountId, email);
  const grant = new provider.Grant({ accountId, clientId: "tenon" });
  grant.addOIDCScope("openid email profile");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
});
console.log(issuer);
