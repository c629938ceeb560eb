// A model that makes a fixed list of tool calls, one a turn, and keeps what the client sends it.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

// Joins every string in a JSON value, which is what a model would read of it.
function textOf(value) {
  if (typeof value === "string") {
    return value;
  }
  const members = Object.values(value ?? {});
  return members.map(textOf).join("\n");
}

function stream(response, events) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    if (event.type) {
      response.write(`event: ${event.type}\n`);
    }
    response.write(`data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}

// Each call is `{ tool, args }`, and `api` is one of those in model-apis.mjs.
export async function startModel(api, calls) {
  const turns = calls.map((call, index) => api.call(`call_${index}`, call));
  if (api.lookUp) {
    turns.push(api.lookUp("look_up", calls[0].tool));
  }
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.method !== "POST" || !api.path.test(request.url)) {
      response.writeHead(404).end();
      return;
    }
    const body = await json(request);
    const turn = api.results(body).length;
    requests[turn] = body;
    stream(response, turns[turn] ?? api.say("answer", "Done."));
  });
  server.listen(0, "127.0.0.1");
  await once(server, "listening");

  // A result is read from the request that first has it, because a client may shorten older ones.
  const resultOfTurn = (turn) => textOf(api.results(requests[turn + 1])[turn]);
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    opening: () => textOf(requests[0]),
    resultOf: (call) => resultOfTurn(calls.indexOf(call)),
    // This holds all that the model is told about the tools, whether at the start or when it looks one up.
    briefing: () => (api.lookUp ? resultOfTurn(calls.length) : textOf(requests[0])),
    stop: () => server.close(),
  };
}
