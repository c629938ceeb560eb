// Forms whose values are in the page's address.

import { address } from "./api.js";
import { h } from "./dom.js";
import { Region } from "./region.js";

const TYPING_MS = 120;

/** @type {(label: string, control: HTMLElement, attributes?: Attributes) => HTMLElement} */
export const field = (label, control, attributes = {}) =>
  h("label", { class: "field", ...attributes }, h("span", {}, label), control);

/** @type {(params: URLSearchParams, name: string, attributes?: Attributes) => HTMLInputElement} */
export const input = (params, name, attributes = {}) =>
  h("input", { name, value: params.get(name), autocomplete: "off", ...attributes });

/** Each choice is a value and its label. A value from the address that is not among them is added.
 * @type {(params: URLSearchParams, name: string, choices: string[][]) => HTMLSelectElement} */
export function select(params, name, choices) {
  const given = params.get(name);
  const all = !given || choices.some(([value]) => value === given) ? choices : [...choices, [given]];
  return h(
    "select",
    { name },
    all.map(([value, label]) => h("option", { value, selected: value === given }, label ?? value)),
  );
}

/** @type {(params: URLSearchParams, name: string, label: string, attributes?: Attributes) => HTMLElement} */
export const checkbox = (params, name, label, attributes = {}) =>
  h(
    "label",
    { class: "check", ...attributes },
    h("input", { type: "checkbox", name, value: "1", checked: params.has(name) }),
    label,
  );

/** The `after` and `before` for the days `from` and `to`, which are whole days where the reader is.
 * @type {(days: Values) => Query} */
export function dayRange({ from, to }) {
  /** @type {(day: string | undefined, later: number) => string | undefined} */
  const start = (day, later) => {
    const time = new Date(`${day}T00:00`);
    if (!day || Number.isNaN(time.valueOf())) return undefined;
    time.setDate(time.getDate() + later);
    const minutes = -time.getTimezoneOffset();
    const two = (/** @type {number} */ number) => String(Math.trunc(Math.abs(number))).padStart(2, "0");
    const offset = `${minutes < 0 ? "-" : "+"}${two(minutes / 60)}:${two(minutes % 60)}`;
    return `${new Date(time.valueOf() + minutes * 60_000).toISOString().slice(0, 19)}${offset}[${offset}]`;
  };
  return { after: start(from, 0), before: start(to, 1) };
}

/** A form whose results follow it as one types.
 * @type {(view: string, fixed: Query, controls: Child, load: (values: Values, signal: AbortSignal) => Promise<Child>) => [HTMLFormElement, HTMLElement]} */
export function liveForm(view, fixed, controls, load) {
  const form = h("form", { role: "search" }, controls, h("button", { hidden: true }));
  const region = new Region();
  const entry = history.state?.entry;
  let timer = 0;
  let shown = "";
  /** @param {boolean} always */
  const update = (always) => {
    // The form stays until the next view has loaded, and must not take that view's address.
    if (history.state?.entry !== entry) return;
    const values = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));
    const next = address(view, { ...fixed, ...values });
    if (form.isConnected) history.replaceState(history.state, "", next);
    if (always || next !== shown) region.show((signal) => load(values, signal));
    shown = next;
  };
  // An input method's unfinished letters are not the query, and a statement in SQL runs only when it is sent.
  for (const name of ["input", "compositionend"]) {
    form.addEventListener(name, (event) => {
      clearTimeout(timer);
      const isUnfinished =
        (event instanceof InputEvent && event.isComposing) || event.target instanceof HTMLTextAreaElement;
      if (!isUnfinished) timer = setTimeout(update, TYPING_MS, false);
    });
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    update(true);
  });
  update(true);
  return [form, region.element];
}
