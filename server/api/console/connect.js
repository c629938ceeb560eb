// How to point an agent at this server.

import { address, get, post } from "./api.js";
import { Region, copyable, h, loaded, message } from "./dom.js";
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

/** @type {(params: URLSearchParams, session: Session) => Child} */
export function connectView(params, { health, identity }) {
  const needsToken = health.auth.mode === "token";
  const content = loaded(async (signal) => {
    const { url, clients } = await get("clients", { url: location.origin + location.pathname }, signal);
    const chosen = clients.find(({ name }) => name === params.get("client")) ?? clients[0];
    const file = known()[chosen.name]?.[1];
    const links = clients.map(({ name }) =>
      h(
        "a",
        { href: address("connect", { client: name }), "aria-current": name === chosen.name && "true" },
        known()[name]?.[0] ?? name,
      ),
    );
    const token = [
      h(
        "p",
        {},
        message(
          t(
            "Each agent needs its own token in place of `TOKEN`. An admin issues one on the server:",
            "每个智能体都要用自己的令牌替换 `TOKEN`。请管理员在服务器上签发：",
          ),
        ),
      ),
      copyable("ymem-config token new --agent NAME"),
    ];
    const quoted = /^[\w.:/-]+$/.test(url) ? url : `'${url.replaceAll("'", "%27")}'`;
    return [
      h(
        "section",
        { class: "card" },
        h("h2", {}, t("MCP address", "MCP 地址")),
        copyable(`${url}?format=text`),
        needsToken && (identity.person ? ownToken() : token),
      ),
      h(
        "section",
        { class: "card" },
        h("h2", {}, t("Your client", "你的客户端")),
        h("nav", { class: "pills", "aria-label": t("Clients", "客户端") }, links),
        h(
          "p",
          {},
          message(
            file
              ? t(`Add this to \`${file}\`, and restart the client.`, `把下面的内容加入 \`${file}\`，然后重启客户端。`)
              : t("Most clients take this form.", "大多数客户端都接受这种写法。"),
          ),
        ),
        copyable(chosen.snippet),
        file && [
          h(
            "p",
            {},
            t("Or, where ymem is installed, have it edit the file:", "如果本机装有 ymem，也可以让它代为修改："),
          ),
          copyable(
            `ymem-config client install --target ${chosen.name} --url ${quoted} ${needsToken ? "--token TOKEN" : "--agent NAME"}`,
          ),
        ],
      ),
    ];
  });
  return h("div", { class: "column" }, h("h1", {}, t("Connect an agent", "接入智能体")), content);
}
