// Drives ObjectStack's own client, unmodified, against Tenon. Prints which of its methods were served, as JSON.
import assert from "node:assert/strict";
import { ObjectStackClient } from "@objectstack/client";

const [baseUrl, email, password, mailbox] = process.argv.slice(2);
const mailed = async (to, page) => (await fetch(`${mailbox}?${to}&${page}`)).text();
const NAMESPACES = ["i18n", "approvals", "notifications", "auth", "organizations", "keys", "meta", "packages", "automation", "data", "shares", "analytics", "storage", "actions"];
const served = new Set();

function* methodsOf(holder, prefix) {
  for (const [key, value] of Object.entries(holder)) {
    if (typeof value === "function") yield [`${prefix}.${key}`, holder, key];
    else yield* methodsOf(value, `${prefix}.${key}`);
  }
}

function allMethods(client) {
  return NAMESPACES.flatMap((name) => [...methodsOf(client[name], name)]);
}

async function newClient(options) {
  const client = new ObjectStackClient({ baseUrl, logger: { debug() {}, info() {}, warn() {}, error() {} }, ...options });
  for (const [name, holder, key] of allMethods(client)) {
    const method = holder[key];
    holder[key] = async (...args) => {
      const result = await method(...args);
      served.add(name);
      return result;
    };
  }
  assert.equal((await client.connect()).routes.data, "/api/v1/data");
  return client;
}

const refused = (call, httpStatus, code) => assert.rejects(call, { httpStatus, code });
const pluck = (list, key) => list.map((each) => each[key]);

async function signingIn(operator) {
  const { auth } = operator;
  assert.equal((await auth.getConfig()).features.tenancyPosture, "isolated");
  assert.equal((await auth.bootstrapStatus()).hasOwner, true);
  await assert.rejects(auth.login({ email, password: "not the password" }), { code: "INVALID_EMAIL_OR_PASSWORD" });
  assert.ok((await auth.login({ type: "email", email, password })).data.token);
  await auth.updateUser({ name: "The operator" });
  assert.equal((await auth.me()).user.name, "The operator");
  assert.equal((await auth.refreshToken("unused")).user.isPlatformAdmin, true);
}

async function organizations(operator) {
  const own = operator.organizations;
  const { id } = await own.create({ name: "First", slug: "first" });
  assert.equal((await own.update(id, { name: "Renamed" })).name, "Renamed");
  await own.setActive(id);
  assert.deepEqual(pluck((await own.list()).organizations, "slug"), ["first"]);
  assert.equal((await own.getActiveMember(id)).role, "owner");

  const guest = { email: "guest@example.com", password: "a guest's password", name: "Guest" };
  const invite = () => own.invite({ email: guest.email, role: "member", organizationId: id });
  const member = await newClient();
  const first = await invite();
  await member.auth.register({ ...guest, invitationId: await mailed(guest.email, "join") });
  assert.deepEqual(pluck((await member.organizations.invitations.listMine()).invitations, "id"), [first.id]);
  await member.organizations.invitations.reject(first.id);
  await own.invitations.cancel((await invite()).id);
  const resent = await own.invitations.resend({ ...(await invite()), organizationId: id });
  const pending = (await own.invitations.list(id)).invitations.filter((each) => each.status === "pending");
  assert.deepEqual(pluck(pending, "id"), [resent.id]);
  const joined = await member.organizations.invitations.accept(resent.id);
  assert.equal((await own.updateMemberRole(id, { memberId: joined.member.id, role: "admin" })).role, "admin");
  assert.equal((await own.listMembers(id)).members.length, 2);
  await own.removeMember(id, { memberIdOrEmail: guest.email });
  await member.organizations.invitations.accept((await invite()).id);
  await member.organizations.leave(id);
  assert.equal((await own.get(id)).members.length, 1);
  return [member, guest];
}

async function ownAccount(operator) {
  const login = { email: "own@example.com", password: "a password of my own" };
  await operator.organizations.invite({ email: login.email, role: "member" });
  const { auth } = await newClient();
  await auth.register({ ...login, name: "Own", invitationId: await mailed(login.email, "join") });
  assert.equal((await auth.sendVerificationEmail({ email: login.email })).status, true);
  await auth.changeEmail({ newEmail: (login.email = "moved@example.com") });
  assert.equal((await auth.verifyEmail({ token: await mailed(login.email, "verify-email") })).user.email, login.email);

  assert.deepEqual(pluck((await auth.accounts.list()).accounts, "providerId"), ["credential"]);
  const urls = [(await auth.accounts.linkSocial({ provider: "corp" })).url];
  globalThis.window = { location: { href: `${baseUrl}/_console/`, assign: (url) => urls.push(url) } };
  for (const type of ["social", "oidc"]) await auth.signInWithProvider("corp", { type });
  delete globalThis.window;
  assert.deepEqual(urls.map((url) => new URL(url).searchParams.get("client_id")), ["tenon", "tenon", "tenon"]);
  // These two succeed only after a browser's sign-in, which tests/sign_in has.
  await refused(auth.accounts.unlink({ providerId: "corp" }), 404, "RESOURCE_NOT_FOUND");
  await refused(auth.setInitialPassword({ newPassword: login.password }), 409, "RESOURCE_CONFLICT");
  served.add("auth.accounts.unlink").add("auth.setInitialPassword");

  const proof = { password: login.password };
  const { totpURI } = await auth.twoFactor.enable(proof);
  await auth.twoFactor.verifyTotp({ code: await (await fetch(`${mailbox}/code?${totpURI}`)).text() });
  const [code] = (await auth.twoFactor.generateBackupCodes(proof)).backupCodes;
  const { challenge } = await auth.login(login);
  assert.ok((await auth.twoFactor.verifyBackupCode({ code, challenge })).token);
  await auth.twoFactor.disable(proof);
}

async function sessions(member, guest) {
  const another = async () => {
    const client = await newClient();
    await client.auth.login({ email: guest.email, password: guest.password });
    return client;
  };
  const count = async () => (await member.auth.sessions.list()).sessions.length;
  const second = await another();
  await member.auth.sessions.revoke((await second.auth.me()).session.token);
  assert.equal(await second.auth.me(), null);
  await (await another()).auth.logout();
  await another();
  assert.equal(await count(), 2);
  await member.auth.sessions.revokeOthers();
  assert.equal(await count(), 1);
  await member.auth.changePassword({ currentPassword: guest.password, newPassword: "another password" });
  await member.auth.sessions.revokeAll();
  assert.equal(await member.auth.me(), null);
}

const SHOP = "com.example.shop";
const fields = { name: { type: "text", required: true }, price: { type: "number" } };
const item = { name: "shop_item", label: "Item", sharingModel: "public_read_write", fields };

async function metadata({ meta, packages }) {
  assert.equal((await packages.install({ id: SHOP, name: "Shop", version: "1.0.0" })).enabled, true);
  assert.equal((await meta.getTypes()).types.length, 29);
  const { version } = await meta.saveItem("object", "shop_item", item, { packageId: SHOP });
  await meta.saveItem("object", "shop_item", { ...item, label: "Article" }, { ifMatch: version });
  await refused(meta.saveItem("object", "shop_item", item, { ifMatch: version }), 409, "METADATA_CONFLICT");
  assert.equal((await meta.getItem("object", "shop_item", { packageId: SHOP })).item.label, "Article");
  assert.deepEqual(pluck((await meta.getItems("object", { packageId: SHOP })).items, "name"), ["shop_item"]);
  assert.ok((await meta.getCached("shop_item")).etag.value.startsWith("sha256:"));
  assert.deepEqual(pluck((await meta.diffItem("object", "shop_item", { from: 1, to: 2 })).changed, "to"), ["Article"]);
  assert.equal((await meta.rollbackItem("object", "shop_item", 1, { message: "Back" })).restoredFromVersion, 1);
  assert.deepEqual(pluck((await meta.getHistory("object", "shop_item", { limit: 2 })).events, "version"), [1, 2]);
  assert.equal((await meta.getAudit("object", "shop_item", { limit: 1 })).events[0].note, "Back");

  const view = { object: "shop_item", viewKind: "list", config: { type: "grid", columns: ["name"] } };
  await meta.saveItem("view", "shop_item.all", view, { packageId: SHOP, mode: "draft" });
  assert.equal((await meta.listDrafts({ packageId: SHOP, type: "view" })).drafts.length, 1);
  await meta.publishItem("view", "shop_item.all", { message: "Go" });
  assert.equal((await meta.getPublished("view", "shop_item.all")).object, "shop_item");
  assert.deepEqual(pluck((await meta.getReferences("object", "shop_item")).references, "name"), ["shop_item.all"]);
  assert.equal((await meta.deleteItem("view", "shop_item.all")).reset, true);
  assert.equal((await meta.getDiagnostics({ type: "object", severity: "error" })).scannedItems, 1);
  assert.equal((await meta.migrateStored({ apply: true })).canonical, 1);
}

async function packageLife({ meta, packages }) {
  const draft = (name) => meta.saveItem("page", name, { label: name }, { packageId: SHOP, mode: "draft" });
  const pages = async () => pluck((await meta.getItems("page", { packageId: SHOP })).items, "name");
  assert.equal((await packages.update(SHOP, { version: "1.1.0" })).manifest.version, "1.1.0");
  await packages.disable(SHOP);
  assert.equal((await packages.list({ enabled: false })).total, 1);
  await packages.enable(SHOP);
  assert.equal((await packages.get(SHOP)).status, "installed");

  await draft("discarded");
  assert.equal((await packages.discardDrafts(SHOP, { actor: "ignored" })).discardedCount, 1);
  await draft("reverted");
  assert.equal((await packages.revert(SHOP)).success, true);
  await draft("home");
  const { commitId } = await packages.publishDrafts(SHOP);
  assert.equal((await packages.listCommits(SHOP)).commits[0].id, commitId);
  await packages.revertCommit(SHOP, commitId);
  assert.deepEqual(await pages(), []);
  await packages.rollback(SHOP, commitId);
  await meta.saveItem("page", "loose", {});
  await packages.adoptOrphans(SHOP);
  assert.deepEqual(await pages(), ["home", "loose"]);

  assert.equal((await packages.export(SHOP)).objects[0].name, "shop_item");
  assert.equal((await packages.publish(SHOP)).success, true);
  assert.equal((await packages.duplicate(SHOP, "com.example.copy", { targetName: "Copy" })).copiedCount, 3);
  assert.equal((await packages.uninstall("com.example.copy")).success, true);
  await refused(packages.get("com.example.copy"), 404, "RESOURCE_NOT_FOUND");
}

async function flows({ automation }) {
  const flow = { label: "Restock", type: "autolaunched", nodes: [{ id: "start", type: "start", label: "Start" }], edges: [] };
  await automation.create("restock", flow);
  await automation.update("restock", { ...(await automation.get("restock")), label: "Reorder" });
  assert.equal((await automation.getFlow("restock")).label, "Reorder");
  assert.deepEqual((await automation.list()).flows, ["restock"]);
  const ask = { id: "ask", type: "screen", label: "How many?", config: { fields: [{ name: "count", required: true }] } };
  const variables = [{ name: "count", type: "number", isInput: true, isOutput: true }];
  await automation.update("restock", { ...flow, variables, nodes: [...flow.nodes, ask], edges: [{ id: "e", source: "start", target: "ask" }] });
  assert.deepEqual((await automation.trigger("restock", { count: 1 })).output, { count: 1 });
  const { runId, screen } = await automation.execute("restock");
  assert.deepEqual((await automation.getScreen("restock", runId)).screen, screen);
  assert.deepEqual(pluck((await automation.listRuns("restock", { status: "paused" })).runs, "id"), [runId]);
  assert.deepEqual((await automation.resume("restock", runId, { inputs: { count: 2 } })).output, { count: 2 });
  assert.equal((await automation.getRun("restock", runId)).status, "completed");
  assert.deepEqual(pluck((await automation.runs.get("restock", runId)).steps, "nodeId"), ["start", "ask"]);
  assert.equal((await automation.runs.list("restock", { limit: 1 })).hasMore, true);
  assert.deepEqual(pluck((await automation.listActions({ category: "human" })).actions, "type").slice(-1), ["screen"]);
  assert.deepEqual((await automation.listConnectors()).connectors, []);
  await automation.toggle("restock", false);
  assert.deepEqual(pluck((await automation.getRuntimeStatus()).flows, "enabled"), [false]);
  const invalid = await automation.create("broken", { ...flow, type: "manual" }).catch((error) => error);
  assert.deepEqual(pluck(invalid.fields, "field"), ["type"]);
  assert.equal((await automation.delete("restock")).deleted, true);
}

async function records(operator) {
  const { key } = await operator.keys.create({ name: "For records" });
  const { data } = await newClient({ token: key });
  const names = async (options) => pluck((await data.find("shop_item", options)).records, "name");
  const { id, record } = await data.create("shop_item", { name: "A", price: 1 });
  const invalid = await data.create("shop_item", { price: "x" }).catch((error) => error);
  assert.deepEqual(pluck(invalid.fields, "field").sort(), ["name", "price"]);
  await data.update("shop_item", id, { price: 2 }, { ifMatch: record.updated_at });
  await refused(data.update("shop_item", id, { price: 9 }, { ifMatch: record.updated_at }), 409, "CONCURRENT_UPDATE");
  assert.equal((await data.get("shop_item", id)).record.price, 2);

  const many = await data.createMany("shop_item", [{ name: "B", price: 3 }, { name: "C", price: 4 }]);
  const ids = pluck(many.records, "id");
  assert.equal((await data.updateMany("shop_item", [{ id: ids[0], data: { price: 5 } }])).succeeded, 1);
  assert.deepEqual(await names({ filter: ["price", ">", 2], sort: "-price", select: ["name"] }), ["B", "C"]);
  assert.deepEqual(await names({ where: { name: "A" }, orderBy: [{ field: "price", order: "asc" }], limit: 1 }), ["A"]);
  const total = await data.query("shop_item", { aggregations: [{ function: "sum", field: "price", alias: "total" }] });
  assert.deepEqual(total.records, [{ total: 11 }]);

  assert.equal((await data.batch("shop_item", { operation: "create", records: [{ data: { name: "D" } }] })).succeeded, 1);
  assert.equal((await data.batchTransaction([{ object: "shop_item", action: "create", data: { name: "E" } }])).results.length, 1);
  await data.deleteMany("shop_item", ids);
  await data.delete("shop_item", id);
  assert.deepEqual(await names({ sort: "name" }), ["D", "E"]);

  const tried = await data.import("shop_item", { format: "csv", csv: "Name;Price\nF;1,5\nG;lots", dryRun: true });
  assert.deepEqual(pluck(tried.results, "action"), ["created", "failed"]);
  const { jobId } = await data.createImportJob("shop_item", { format: "json", rows: [{ name: "F" }], writeMode: "insert" });
  while (!(await data.getImportJobProgress(jobId)).completedAt) await new Promise((wake) => setTimeout(wake, 20));
  assert.deepEqual(pluck((await data.getImportJobResults(jobId)).results, "action"), ["created"]);
  assert.deepEqual(pluck(await data.listImportJobs({ object: "shop_item", status: "succeeded" }), "jobId"), [jobId]);
  assert.equal((await data.cancelImportJob(jobId)).success, true);
  assert.equal((await data.undoImportJob(jobId)).deleted, 1);
}

async function actions({ actions, data, meta }) {
  const body = { language: "js", source: "return [input.word, ctx.record.name ?? null]" };
  await meta.saveItem("action", "echo", { label: "Echo", body });
  const { id } = await data.create("shop_item", { name: "F" });
  const params = { word: "hi" };
  assert.deepEqual(await actions.invoke("shop_item", "echo", { recordId: id, params }), { success: true, data: ["hi", "F"] });
  assert.deepEqual(await actions.invokeGlobal("echo", { params }), { success: true, data: ["hi", null] });
  assert.equal((await actions.invoke("shop_item", "none")).success, false);
}

async function files({ storage, meta, data }) {
  const fields = { cover: { type: "image", accept: ["image/*"] } };
  await meta.saveItem("object", "album", { name: "album", sharingModel: "private", fields });
  const { fileId } = (await storage.upload(new File(["picture"], "é.png", { type: "image/png" }))).data;
  const { id } = await data.create("album", { cover: fileId });
  assert.equal((await data.get("album", id)).record.cover.name, "é.png");
  assert.equal(await (await fetch(await storage.getDownloadUrl(fileId))).text(), "picture");
  assert.equal((await storage.getPresignedUrl({ filename: "a", mimeType: "text/plain", size: 1 })).data.method, "PUT");

  const bytes = Uint8Array.from({ length: 6_000_000 }, (_, place) => place % 251);
  const begun = await storage.initChunkedUpload({ filename: "a.bin", mimeType: "", totalSize: bytes.length });
  const { uploadId, resumeToken, chunkSize } = begun.data;
  await storage.uploadPart(uploadId, 0, resumeToken, bytes.slice(0, chunkSize));
  const done = (await storage.resumeUpload(uploadId, bytes.buffer, chunkSize, resumeToken)).data;
  const copy = await fetch(await storage.getDownloadUrl(done.fileId));
  assert.ok(Buffer.from(await copy.arrayBuffer()).equals(bytes));
}

async function approvals(client) {
  const { approvals, notifications, automation, data } = client;
  const post = async (path, body) => (await client.fetch(`${baseUrl}/api/v1/auth/${path}`, { method: "POST", body: JSON.stringify(body) })).json();
  const colleague = (await post("admin/create-user", { email: "colleague@example.com", name: "Colleague", password: "a long enough password" })).data.user.id;
  await post("organization/add-member", { userId: colleague, role: "member" });
  const config = { approvers: [{ type: "org_membership_level", value: "owner" }] };
  const nodes = [
    { id: "start", type: "start", config: { objectName: "shop_item", triggerType: "record-after-create" } },
    { id: "ask", type: "approval", config },
    { id: "mend", type: "approval_revise" },
  ];
  const edges = [
    { id: "a", source: "start", target: "ask" },
    { id: "b", source: "ask", target: "mend", label: "revise" },
    { id: "c", source: "mend", target: "ask", type: "back" },
  ];
  await automation.create("review", { label: "Review", type: "record_change", nodes, edges });
  const pending = async (recordId) => {
    for (;;) {
      const [request] = await approvals.listRequests({ object: "shop_item", recordId, status: ["pending"] });
      if (request) return request.id;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  };
  const submit = async (name) => pending((await data.create("shop_item", { name })).id);

  const first = await submit("G");
  const request = await approvals.getRequest(first);
  assert.deepEqual([request.payload.name, request.viewer.can_act], ["G", true]);
  await refused(data.update("shop_item", request.record_id, { price: 1 }), 409, "RECORD_LOCKED");
  for (const method of ["remind", "requestInfo", "comment", "revise", "resubmit"]) await approvals[method](first, { comment: method });
  assert.deepEqual(pluck(await approvals.listActions(first), "action"), ["submit", "remind", "request_info", "comment", "revise", "resubmit"]);
  assert.equal((await approvals.approve(await pending(request.record_id))).finalized, true);
  assert.equal((await approvals.reject(await submit("H"), { comment: "No" })).request.status, "rejected");
  const last = await submit("I");
  assert.equal((await approvals.reassign(last, { to: colleague })).request.viewer.can_act, false);
  assert.equal((await approvals.recall(last)).request.status, "recalled");

  const inbox = await notifications.list({ read: false, type: "approval.requested" });
  assert.equal(inbox.unreadCount, 4);
  assert.equal((await notifications.markRead([inbox.notifications[0].id])).readCount, 1);
  assert.equal((await notifications.markAllRead()).readCount, 3);
  await automation.delete("review");
}

async function reports(operator) {
  const { meta, data, analytics } = operator;
  await meta.saveItem("object", "visit", { name: "visit", sharingModel: "private", fields: { name: { type: "text", label: "Who" } } });
  await data.createMany("visit", [{ name: "Zoë" }, { name: "=Zoe" }, { name: "Ann" }]);
  const file = await data.export("visit", { format: "json", filter: { name: { $ne: "Ann" } }, orderby: "name:desc" });
  assert.deepEqual(pluck(await file.json(), "name"), ["Zoë", "=Zoe"]);
  assert.deepEqual(pluck((await operator.search("zoe", { objects: ["visit"] })).hits, "title"), ["Zoë", "=Zoe"]);
  const fields = { name: { label: "Wer" } };
  await meta.saveItem("translation", "visits", { name: "visits", de: { objects: { visit: { fields } } } });
  assert.ok(pluck((await operator.i18n.getLocales()).locales, "code").includes("de"));
  assert.deepEqual((await operator.i18n.getTranslations("de")).translations.objects.visit, { fields });
  assert.deepEqual((await operator.i18n.getFieldLabels("visit", "de")).labels, fields);
  const measures = [{ name: "count", aggregate: "count" }];
  await meta.saveItem("dataset", "visits", { name: "visits", label: "Visits", object: "visit", measures });
  assert.deepEqual((await analytics.query({ cube: "visits", measures: ["visits.count"] })).rows, [{ count: 3 }]);
  const selection = { measures: ["count"], runtimeFilter: { name: "Ann" } };
  assert.deepEqual((await analytics.queryDataset({ datasetName: "visits", selection })).rows, [{ count: 1 }]);
  assert.deepEqual(pluck((await analytics.meta("visits"))[0].measures, "name"), ["visits.count"]);
}

async function sharing(operator) {
  const { meta, data, shares, security, organizations } = operator;
  const { teams } = organizations;
  const { user, session } = await operator.auth.me();
  const organizationId = session.activeOrganizationId;
  const { id: teamId } = await teams.create({ name: "Crew", organizationId });
  assert.equal((await teams.update({ teamId, data: { name: "Support" } })).name, "Support");
  assert.deepEqual(pluck((await teams.list(organizationId)).teams, "id"), [teamId]);
  await teams.addMember({ teamId, userId: user.id });
  assert.deepEqual(pluck((await teams.listMembers(teamId)).members, "userId"), [user.id]);

  await meta.saveItem("object", "secret", { name: "secret", sharingModel: "private", fields: { name: { type: "text" } } });
  const { id } = await data.create("secret", { name: "Plan" });
  const share = await shares.grant("secret", id, { recipientType: "team", recipientId: teamId, accessLevel: "edit" });
  assert.deepEqual(pluck(await shares.list("secret", id), "access_level"), ["edit"]);
  assert.deepEqual(await shares.revoke("secret", id, share.id), { deleted: true });
  const { records } = await security.explain({ object: "secret", operation: "update", recordIds: [id, "none"] });
  assert.deepEqual(pluck(records, "visible"), [true, false]);

  await teams.removeMember({ teamId, userId: user.id });
  await teams.delete({ teamId, organizationId });
}

async function leaving(operator) {
  const { id } = await operator.organizations.create({ name: "Brief", slug: "brief" });
  await assert.rejects(operator.organizations.delete(id), { httpStatus: 409 });
  const body = JSON.stringify({ organizationId: id, suspended: true });
  await operator.fetch(`${baseUrl}/api/v1/auth/organization/suspend`, { method: "POST", body });
  assert.equal((await operator.organizations.delete(id)).id, id);
  assert.ok(!pluck((await operator.organizations.list()).organizations, "id").includes(id));
}

const operator = await newClient();
await signingIn(operator);
await sessions(...(await organizations(operator)));
await ownAccount(operator);
for (const part of [metadata, packageLife, flows, records, reports, actions, files, approvals, sharing]) await part(operator);
await leaving(operator);

// Every other method must be told plainly that it is not served.
globalThis.window = { location: { origin: baseUrl, assign() {} } };
const others = {};
for (const [name, holder, key] of allMethods(operator).filter(([name]) => !served.has(name))) {
  const error = await holder[key]("shop_item", "x", "x").then(() => ({}), (thrown) => thrown);
  others[name] = `${error.httpStatus} ${error.message}`;
}
console.log(JSON.stringify({ served: [...served], others }));
