// Calls to the server, and the console's own addresses.

import { problemText } from "./notices.js";
import { t } from "./words.js";

export class Refusal extends Error {
  /** @param {{error: string, code: string, suggestions?: Place[], problem?: Coded}} body */
  constructor(body) {
    super(body.problem ? problemText(body.error, body.problem) : body.error);
    this.code = body.code;
    this.suggestions = body.suggestions ?? [];
  }
}

/** Keeps a token or a declared id for this tab, or if `lasting` for this device. With no value, drops it.
 * @type {(kind: "token" | "agent", value?: string, lasting?: boolean) => void} */
export function keep(kind, value, lasting) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(`ymem.${kind}`);
  if (value) (lasting ? localStorage : sessionStorage).setItem(`ymem.${kind}`, value);
}

/** @param {"token" | "agent"} kind */
const kept = (kind) => sessionStorage.getItem(`ymem.${kind}`) ?? localStorage.getItem(`ymem.${kind}`);

/** Without what is not set. @param {Query} query */
function encoded(query) {
  const pairs = Object.entries(query).filter(([, value]) => value || value === 0);
  return pairs.length ? `?${new URLSearchParams(pairs.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @type {(view: string, query?: Query) => string} */
export const address = (view, query = {}) => `#/${view}${encoded(query)}`;

/** @type {<Route extends keyof Routes>(route: Route, query?: Query, signal?: AbortSignal) => Promise<Routes[Route]>} */
export const get = async (route, query = {}, signal) =>
  (await call(route + encoded(query), { signal })).json().catch(unreachable);

/** @type {(route: "login" | "token", body?: object) => Promise<Issued>} */
export const post = async (route, body) =>
  (await call(route, { method: "POST", body: body && JSON.stringify(body) })).json().catch(unreachable);

/** A file or a page of one. A link cannot carry a token, so it is fetched.
 * @type {(route: "file" | "page", query: Query, signal?: AbortSignal) => Promise<{bytes: Blob, pages: number}>} */
export async function getOriginal(route, query, signal) {
  const response = await call(route + encoded(query), { signal });
  return { bytes: await response.blob().catch(unreachable), pages: Number(response.headers.get("x-page-count")) };
}

/** @returns {never} */
function unreachable() {
  const error = t(
    "The server does not answer. Check your connection, or run `ymem-config status` on the server.",
    "服务器没有响应。请检查网络，或在服务器上运行 `ymem-config status`。",
  );
  throw new Refusal({ code: "unreachable", error });
}

/** @type {(url: string, request: RequestInit) => Promise<Response>} */
async function call(url, request) {
  const token = kept("token");
  const agent = kept("agent");
  const headers = new Headers();
  if (token) headers.set("Authorization", `Bearer ${token}`);
  else if (agent) headers.set("X-Agent-Id", agent);
  const response = await fetch(url, { ...request, headers }).catch(unreachable);
  if (response.ok) return response;
  const body = await response.json().catch(unreachable);
  // A late answer about an earlier token must not end the present sign-in.
  if (response.status === 401 && url !== "login" && token === kept("token")) {
    keep("token");
    // With no token sent, the server has only now begun to ask for one.
    dispatchEvent(new CustomEvent("signedout", { detail: token ? body.error : undefined }));
  }
  throw new Refusal(body);
}
