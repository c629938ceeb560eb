// Calls to the server, and the console's own addresses.

import { t } from "./words.js";

export class Refusal extends Error {
  /** @param {{error: string, code: string, suggestions?: {source: string, path: string}[]}} body */
  constructor(body) {
    super(body.error);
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
export const get = (route, query = {}, signal) => call(route + encoded(query), { signal });

/** @type {(route: "login" | "token", body?: object) => Promise<Issued>} */
export const post = (route, body) => call(route, { method: "POST", body: body && JSON.stringify(body) });

/** @type {(url: string, request: RequestInit) => Promise<any>} */
async function call(url, request) {
  const [token, agent, headers] = [kept("token"), kept("agent"), new Headers()];
  if (token) headers.set("Authorization", `Bearer ${token}`);
  else if (agent) headers.set("X-Agent-Id", agent);
  const away = () => {
    const error = t(
      "The server does not answer. Check your connection, or run `ymem-config status` on the server.",
      "服务器没有响应。请检查网络，或在服务器上运行 `ymem-config status`。",
    );
    throw new Refusal({ code: "unreachable", error });
  };
  const response = await fetch(url, { ...request, headers }).catch(away);
  const body = await response.json().catch(away);
  if (response.status === 401 && url !== "login") {
    keep("token");
    // With no token sent, the server has only now begun to ask for one.
    dispatchEvent(new CustomEvent("signedout", { detail: token ? body.error : undefined }));
  }
  if (!response.ok) throw new Refusal(body);
  return body;
}
