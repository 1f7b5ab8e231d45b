/** Calls to the public API with the session's cookie. Paths, parameters and answers are typed by the OpenAPI document. */
import type { paths } from "../../generated/api";
import { Refusal } from "./refusal";

const ROOT = "/api/v1";
type Verb = "get" | "post" | "put" | "patch" | "delete";
type Relative<P> = P extends `${typeof ROOT}${infer Rest}` ? Rest : never;
type Path<V extends Verb> = Relative<
  { [P in keyof paths]: paths[P] extends Record<V, object> ? P : never }[keyof paths]
>;
type Operation<V extends Verb, P extends string> = paths[`${typeof ROOT}${P}` & keyof paths][V];
type Json<T> = { content: { "application/json": T } };
type Part<O, K extends string> = O extends { parameters: { [_ in K]?: infer T } }
  ? [NonNullable<T>] extends [never]
    ? unknown
    : NonNullable<T>
  : unknown;
type Params<O> = Part<O, "path"> & Part<O, "query"> & Part<O, "header">;
type Rest<O> = unknown extends Part<O, "path"> ? [params?: Params<O>] : [params: Params<O>];
type Body<O> = O extends { requestBody?: Json<infer T> } ? T : never;
type Unwrapped<T> = T extends { success: true; data: infer Data } ? Data : T;
type Answer<O> = O extends { responses: infer R }
  ? R[keyof R & (200 | 201)] extends Json<infer T>
    ? Unwrapped<T>
    : never
  : never;

const withoutBody =
  <V extends Verb>(verb: V) =>
  <P extends Path<V>>(path: P, ...[params]: Rest<Operation<V, P>>) =>
    request(verb, path, params) as Promise<Answer<Operation<V, P>>>;

const withBody =
  <V extends Verb>(verb: V) =>
  <P extends Path<V>>(path: P, body: Body<Operation<V, P>>, ...[params]: Rest<Operation<V, P>>) =>
    request(verb, path, params, body) as Promise<Answer<Operation<V, P>>>;

export const api = {
  get: withoutBody("get"),
  delete: withoutBody("delete"),
  post: withBody("post"),
  put: withBody("put"),
  patch: withBody("patch"),
};

async function request(verb: Verb, template: string, params: unknown, body?: unknown): Promise<unknown> {
  const query = new URLSearchParams();
  const headers = new Headers(body === undefined ? {} : { "Content-Type": "application/json" });
  let path = template;
  for (const [name, value] of Object.entries(params ?? {})) {
    if (template.includes(`{${name}}`)) path = path.replace(`{${name}}`, segment(String(value)));
    else if (name === "If-Match") headers.set(name, String(value));
    else if (value !== undefined && value !== "") query.set(name, String(value));
  }
  const init = { method: verb.toUpperCase(), headers, body: JSON.stringify(body) };
  const response = await fetch(`${ROOT}${path}${query.size ? `?${query}` : ""}`, init).catch(() => {
    throw new Refusal("UNREACHABLE", "Tenon cannot be reached. Check your connection, and try again.");
  });
  const answer = await response.json().catch(() => {
    throw new Refusal("UNREACHABLE", `The server's answer (HTTP ${response.status}) was not Tenon's. Try again.`);
  });
  if (!response.ok) {
    const problem = answer.success === false ? answer.error : { ...answer, details: answer };
    throw new Refusal(problem.code, problem.message, problem.details);
  }
  return answer?.success === true && "data" in answer ? answer.data : answer;
}

/** A browser resolves dots even when they are escaped, which would lead to another route. */
function segment(value: string): string {
  if (/^\.{0,2}$/.test(value)) throw new Refusal("RESOURCE_NOT_FOUND", `Nothing is named "${value}".`);
  return encodeURIComponent(value);
}
