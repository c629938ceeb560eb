"""Drives ymem with the official Python SDK. Arguments: the MCP URL, the ymem program, its config."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


async def exercise(transport, server, mode):
    async with Client(server, mode=mode) as client:
        assert "notes (writable)" in client.instructions
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"search", "get-document", "list-sources", "recent", "save"} <= names

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error and result.content[0].text, result
            return result.structured_content

        hit = (await call("search", query="差旅费怎么提交"))["results"][0]
        document = await call("get-document", source=hit["source"], path=hit["path"])
        assert document["content"][hit["char_start"] : hit["char_end"]] == hit["snippet"]
        assert (await call("list-sources"))["sources"][0]["name"] == "notes"
        saved = await call("save", source="notes", filename=f"{transport}-{mode}", content="saved")
        assert (await call("recent"))["results"][0]["path"] == saved["path"]
        assert (await client.call_tool("search", {"query": "x", "source": "nope"})).is_error
        print(transport, client.protocol_version)


async def main(url, program, config):
    stdio = StdioServerParameters(command=program, args=["stdio", "--config", config])
    for transport, server in [("http", url), ("stdio", stdio)]:
        for mode in ["legacy", "auto"]:
            await exercise(transport, server, mode)


asyncio.run(main(*sys.argv[1:]))
