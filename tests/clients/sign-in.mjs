// The whole OAuth sign-in of the official SDK's client, at a real issuer: discovery, registration, login, consent and
// a refresh. Arguments: the MCP URL, the ymem-config program, the issuer's signing algorithm.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";

import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import Provider from "oidc-provider";

const [url, admin, alg] = process.argv.slice(2);
const resource = url.split("?")[0];
const REDIRECT = "http://127.0.0.1/callback";

function privateKey(algorithm) {
  const kinds = { RS256: ["rsa", { modulusLength: 2048 }], ES512: ["ec", { namedCurve: "P-521" }] };
  return generateKeyPairSync(...kinds[algorithm]).privateKey.export({ format: "jwk" });
}

async function startIssuer() {
  const server = createServer().listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const getResourceServerInfo = (_, audience) => ({
    audience,
    scope: "ymem.use",
    accessTokenFormat: "jwt",
    jwt: { sign: { alg } },
  });
  const provider = new Provider(issuer, {
    jwks: { keys: ["RS256", "ES512"].map(privateKey) },
    scopes: ["openid", "offline_access", "ymem.use"],
    features: { registration: { enabled: true }, resourceIndicators: { getResourceServerInfo } },
    // Keycloak gives groups as paths.
    extraTokenClaims: () => ({ groups: ["/finance"] }),
    issueRefreshToken: () => true,
  });
  server.on("request", provider.callback());
  return issuer;
}

/** Does what a person does in the browser, and returns the parameters with which the issuer sends them back. */
async function logIn(address, name) {
  const cookies = new Map();
  let form;
  while (!address.href.startsWith(REDIRECT)) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(address, { method: form ? "POST" : "GET", body: form, headers, redirect: "manual" });
    response.headers.getSetCookie().forEach((cookie) => cookies.set(cookie.split("=")[0], cookie.split(";")[0]));
    const page = await response.text();
    assert.ok(response.status < 400, page);
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    form = prompt && new URLSearchParams({ prompt, login: name, password: "any" });
    address = new URL(response.headers.get("location") ?? address, address);
  }
  return address.searchParams;
}

async function signIn(name) {
  const kept = {};
  const authProvider = {
    redirectUrl: REDIRECT,
    clientMetadata: {
      redirect_uris: [REDIRECT],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => (kept.discovery = discovery),
    redirectToAuthorization: (address) => (kept.address = address),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const first = transport();
  await assert.rejects(new Client({ name: "test", version: "1" }).connect(first), UnauthorizedError);
  await first.finishAuth(await logIn(kept.address, name));
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport());
  const call = async (tool, args = {}) => (await client.callTool({ name: tool, arguments: args })).content[0].text;
  return { call, kept };
}

const oidc = { issuer: await startIssuer(), audience: resource, names: "exact", required_scopes: ["ymem.use"] };
execFileSync(admin, ["config", "set", "auth.oidc", JSON.stringify(oidc)]);

const ann = await signIn("ann");
assert.equal(JSON.parse(atob(ann.kept.tokens.access_token.split(".")[0])).alg, alg);
assert.match(await ann.call("whoami"), /^agent: ann$/m);
assert.match(await ann.call("search", { query: "walrus" }), /source: finance/);

// A token whose signature is wrong is refused, and the client then gets a new one by itself.
const [header, claims, signature] = ann.kept.tokens.access_token.split(".");
const altered = `${header}.${claims}.${signature.slice(0, 20)}AAAAAAAA${signature.slice(28)}`;
ann.kept.tokens.access_token = altered;
assert.match(await ann.call("whoami"), /^agent: ann$/m);
assert.notEqual(ann.kept.tokens.access_token, altered);

const namesake = await signIn("Ann");
assert.match(await namesake.call("whoami"), /^agent: ann-[0-9a-f]{16}$/m);
process.exit(0);
