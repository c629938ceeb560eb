// Saying who one is: by a token, or where none is asked for by an agent's id.

import { address, keep } from "./api.js";
import { field, h, message } from "./dom.js";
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
    pattern: "\\s*[!-~]+\\s*",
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
    keep("token", token.value.trim(), lasting.checked);
    done();
  });
}

/** @type {(params: URLSearchParams, session: Session) => HTMLElement} */
export function identityView(_, { identity }) {
  const agent = h("input", {
    value: identity.agent,
    pattern: "[A-Za-z0-9][\\w\\-]{0,63}",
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
