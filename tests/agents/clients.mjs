// How each client is pointed at the mock model and run for one prompt, with nobody there to approve a call.
//
// `settings` are the user's files from before ymem is installed, and `afterInstall` is what the user must then do.

import { fileURLToPath } from "node:url";
import { trustHooks } from "./codex-trust.mjs";
import { anthropic, gemini, openAi, openAiCodeMode } from "./model-apis.mjs";

// Without its install script, the package's `claude` is a stub, and this launcher starts the real program.
const CLAUDE = fileURLToPath(new URL("node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs", import.meta.url));

export const claudeCode = {
  target: "claude-code",
  api: anthropic,
  settings: () => ({}),
  env: (modelUrl) => ({
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    ENABLE_TOOL_SEARCH: "false",
  }),
  command: (prompt) => ["node", CLAUDE, "--print", prompt, "--allowedTools", "mcp__ymem"],
};

const codexConfig = (modelUrl) => `model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "${modelUrl}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
`;

// No tool is approved here, so Codex runs only those whose hints say that they are safe.
export const codex = {
  target: "codex",
  api: openAiCodeMode,
  settings: (modelUrl) => ({ ".codex/config.toml": codexConfig(modelUrl) }),
  afterInstall: trustHooks,
  env: () => ({ MOCK_API_KEY: "dummy" }),
  command: (prompt) => ["codex", "exec", "--skip-git-repo-check", prompt],
};

// A model that Codex does not know calls the tools directly, and by default gets only 12,000 bytes of a result.
export const codexWithUnknownModel = {
  ...codex,
  api: openAi,
  command: (prompt) => ["codex", "exec", "--skip-git-repo-check", "--model", "mock", prompt],
};

const GEMINI_SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" } },
  privacy: { usageStatisticsEnabled: false },
};

export const geminiCli = {
  target: "gemini-cli",
  api: gemini,
  settings: () => ({ ".gemini/settings.json": JSON.stringify(GEMINI_SETTINGS) }),
  env: (modelUrl) => ({
    GOOGLE_GEMINI_BASE_URL: modelUrl,
    GEMINI_API_KEY: "dummy",
    GEMINI_CLI_TRUST_WORKSPACE: "true",
  }),
  command(prompt, tools) {
    const allowed = tools.map((tool) => `--allowed-tools=mcp_ymem_${tool}`);
    return ["gemini", "--model", "gemini-2.5-flash", ...allowed, "--prompt", prompt];
  },
};
