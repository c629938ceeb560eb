// How to point an agent at this server.

import { address, get, post } from "./api.js";
import { h } from "./dom.js";
import { field, input, liveForm } from "./forms.js";
import { Region } from "./region.js";
import { copyable, message, pills, warning } from "./widgets.js";
import { t } from "./words.js";

/** Each client's name, and where its settings are. @type {() => Record<string, string[] | undefined>} */
const known = () => ({
  "claude-code": ["Claude Code", "~/.claude.json"],
  "claude-desktop": ["Claude Desktop", "claude_desktop_config.json"],
  codex: ["Codex", "~/.codex/config.toml"],
  cursor: ["Cursor", "~/.cursor/mcp.json"],
  vscode: ["VS Code", "mcp.json"],
  "gemini-cli": ["Gemini CLI", "~/.gemini/settings.json"],
  windsurf: ["Windsurf", "~/.codeium/windsurf/mcp_config.json"],
  "qwen-code": ["Qwen Code", "~/.qwen/settings.json"],
  opencode: ["opencode", "~/.config/opencode/opencode.json"],
  manual: [t("Other", "其他")],
});

/** Lets a person who has signed in with a password make the token for their agent. */
function ownToken() {
  const made = new Region();
  const make = () =>
    made.show(async () => {
      const { token, expires_at } = await post("token");
      const day = expires_at.slice(0, 10);
      const advice = t(
        `Copy it now: it is shown only once. It lasts until ${day}.`,
        `请立即复制：它只显示一次，有效期至 ${day}。`,
      );
      return [h("p", { role: "status" }, advice), copyable(token)];
    });
  const advice = t(
    "Your agent needs a token in place of `TOKEN`. It will see what you see. A new token ends your last one.",
    "请用令牌替换 `TOKEN`。你的智能体能看到的内容与你相同。生成新令牌后，之前的令牌即失效。",
  );
  return [
    h("p", {}, message(advice)),
    h("button", { class: "primary", onclick: make }, t("Make my token", "生成我的令牌")),
    made.element,
  ];
}

function tokenFromAdmin() {
  const advice = t(
    "Each agent needs its own token in place of `TOKEN`. An admin issues one on the server:",
    "每个智能体都要用自己的令牌替换 `TOKEN`。请管理员在服务器上签发：",
  );
  return [h("p", {}, message(advice)), copyable("ymem-config token new --agent NAME")];
}

/** @param {URLSearchParams} params */
function ownId(params) {
  const advice = t(
    "The id says whose private memory and which rights the agent gets. Give each agent its own.",
    "ID 决定智能体使用谁的私有记忆、拥有哪些权限。请给每个智能体各起一个。",
  );
  const id = input(params, "agent", {
    pattern: "[A-Za-z0-9][\\w.\\-]{0,63}",
    placeholder: params.get("client") ?? "claude-code",
    autocapitalize: "none",
  });
  return [h("p", {}, advice), field(t("Agent id", "智能体 ID"), id)];
}

/** The settings of one client. Without `agent`, the server asks for tokens. @type {(client: string, agent: string | undefined, signal: AbortSignal) => Promise<Child>} */
async function settings(client, agent, signal) {
  const { url, clients } = await get("clients", { url: location.origin + location.pathname, agent }, signal);
  const { name, snippet } = clients.find((own) => own.name === client) ?? clients[0];
  const file = known()[name]?.[1];
  const where = file
    ? t(`Add this to \`${file}\`, and restart the client.`, `把下面的内容加入 \`${file}\`，然后重启客户端。`)
    : t("Most clients take this form.", "大多数客户端都接受这种写法。");
  const needsProgram = t(
    "Claude Desktop starts a program for this, so `ymem` must be installed on the same computer. If it is not on the PATH there, give its whole path as `command`.",
    "Claude Desktop 需要启动一个本地程序，因此同一台电脑上必须装有 `ymem`。如果它不在 PATH 中，请在 `command` 中填写完整路径。",
  );
  const quoted = /^[\w.:/-]+$/.test(url) ? url : `'${url.replaceAll("'", "%27")}'`;
  const command = `ymem-config client install --target ${name} --url ${quoted} ${agent ? `--agent ${agent}` : "--token TOKEN"}`;
  return [
    h(
      "section",
      { class: "card" },
      h("h2", {}, t("Its settings", "客户端设置")),
      name === "claude-desktop" && warning(message(needsProgram)),
      h("p", {}, message(where)),
      copyable(snippet),
      file && [
        h("p", {}, t("Or, where ymem is installed, have it edit the file:", "如果本机装有 ymem，也可以让它代为修改：")),
        copyable(command),
      ],
    ),
    h("section", { class: "card" }, h("h2", {}, t("MCP address", "MCP 地址")), copyable(`${url}?format=text`)),
  ];
}

/** @type {View} */
export function connectView(params, { health, identity }) {
  const needsToken = health.auth.mode === "token";
  const client = params.get("client") ?? "claude-code";
  const clients = pills(
    t("Clients", "客户端"),
    Object.entries(known()).map(([name, own]) => [
      own?.[0] ?? name,
      address("connect", { client: name }),
      name === client,
    ]),
  );
  const [form, region] = liveForm("connect", { client }, !needsToken && ownId(params), ({ agent }, signal) =>
    settings(client, needsToken ? undefined : agent.trim() || client, signal),
  );
  const who = needsToken ? (identity.person ? ownToken() : tokenFromAdmin()) : form;
  return h(
    "div",
    { class: "column" },
    h("h1", {}, t("Connect an agent", "接入智能体")),
    clients,
    h("section", { class: "card" }, h("h2", {}, t("Who it is", "它的身份")), who),
    region,
  );
}
