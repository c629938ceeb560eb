// Saying who one is: by a password or a token, or where none is asked for by an agent's id.

import { address, keep, post } from "./api.js";
import { h } from "./dom.js";
import { field } from "./forms.js";
import { message } from "./widgets.js";
import { t } from "./words.js";

/** @type {(title: string, advice: string, controls: Child, submit: () => void) => HTMLElement} */
function card(title, advice, controls, submit) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return h(
    "form",
    { class: "card narrow", onsubmit },
    h("h1", {}, title),
    h("p", { class: "quiet" }, message(advice)),
    controls,
  );
}

/** @type {(done: () => void, problem?: string) => HTMLElement} */
export function signInView(done, problem) {
  const token = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[ -~]+\\s*",
    autocomplete: "current-password",
    "data-focus": true,
  });
  const lasting = h("input", { type: "checkbox" });
  const controls = [
    problem &&
      h("p", { class: "notice red", role: "alert" }, t("That token was refused: ", "该令牌被拒绝："), message(problem)),
    field(t("Token", "令牌"), token),
    h("label", { class: "check" }, lasting, t("Stay signed in on this device", "在此设备上保持登录")),
    h("button", { class: "primary" }, t("Sign in", "登录")),
  ];
  const advice = t(
    "An admin issues a token with `ymem-config token new --agent NAME`.",
    "请管理员运行 `ymem-config token new --agent NAME` 签发令牌。",
  );
  return card(t("Sign in", "登录"), advice, controls, () => {
    // People copy it from a header or from a client's settings.
    keep("token", token.value.replace(/^.*bearer\s|["',\s]/gi, ""), lasting.checked);
    done();
  });
}

/** @type {(done: () => void, problem?: string) => HTMLElement} */
export function passwordView(done, problem) {
  const name = h("input", { required: true, autocomplete: "username", autocapitalize: "none", "data-focus": true });
  const password = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const alert = h("div", { role: "alert" });
  const say = (/** @type {string} */ text) => alert.replaceChildren(h("p", { class: "notice red" }, message(text)));
  if (problem) say(problem);
  const useToken = () => {
    const other = signInView(done);
    form.replaceWith(other);
    other.querySelector("input")?.focus();
  };
  const controls = [
    alert,
    field(t("Name", "用户名"), name),
    field(t("Password", "密码"), password),
    h("button", { class: "primary" }, t("Sign in", "登录")),
    h("button", { type: "button", onclick: useToken }, t("Use a token instead", "改用令牌")),
  ];
  const advice = t("Use the name and password of your work account.", "请使用你的工作账户的用户名和密码。");
  const form = card(t("Sign in", "登录"), advice, controls, async () => {
    try {
      keep("token", (await post("login", { name: name.value, password: password.value })).token);
      done();
    } catch (error) {
      say(error instanceof Error ? error.message : String(error));
      password.select();
    }
  });
  return form;
}

/** @type {View} */
export function identityView(_, { identity }) {
  const agent = h("input", {
    value: identity.agent,
    pattern: "[A-Za-z0-9][\\w.\\-]{0,63}",
    placeholder: "claude",
    autocapitalize: "none",
    "data-focus": true,
  });
  const advice = t(
    "This server asks for no token. Give an agent's id to see its sources and private memory, or none to be a guest.",
    "此服务器不需要令牌。填写智能体的 ID 即可查看它的来源和私有记忆；留空则为访客。",
  );
  const controls = [field(t("Agent id", "智能体 ID"), agent), h("button", { class: "primary" }, t("Continue", "继续"))];
  return card(t("See what an agent sees", "以智能体的视角查看"), advice, controls, () => {
    keep("token");
    keep("agent", agent.value);
    location.hash = address("search");
  });
}
