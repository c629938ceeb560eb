"""Does ymem's main job with a build for any platform: serve, search, read documents, write, remember, stop and start.

    smoke.py BIN_DIR [--runner wine] [--model NAME] [--restarts N]

It needs only Python, so it runs where the Rust tests cannot. With --model, a hub name or a folder, it also embeds.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

DOCUMENTS = Path(__file__).resolve().parent.parent / "fixtures" / "documents"
PATIENCE_SECONDS = 300


def eventually(what, condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.2)


class Site:
    """A scratch folder with a config, and the server that runs it."""

    def __init__(self, options, folder):
        self.options = options
        self.folder = folder
        self.url = None
        self.token = None
        self.web = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def command(self, program, *arguments):
        path = shutil.which(program, path=self.options.bin) or f"{self.options.bin}/{program}.exe"
        return [*self.options.runner.split(), path, "--config", "config.json", *arguments]

    def run(self, program, *arguments, stdin=""):
        """The output comes through a pipe, so this never ends if a server that it starts keeps that open."""
        # Errors go to a file, since wine itself hands that stream on to every child, for its own messages.
        with tempfile.TemporaryFile() as errors:
            done = subprocess.run(
                self.command(program, *arguments),
                cwd=self.folder,
                env={**os.environ, "HF_HOME": "models"},
                input=stdin,
                stdout=subprocess.PIPE,
                stderr=errors,
                encoding="utf-8",
                timeout=PATIENCE_SECONDS,
                check=False,
            )
            errors.seek(0)
            assert done.returncode == 0, (done, errors.read())
        return done.stdout

    def admin(self, *arguments):
        return self.run("ymem-config", *arguments)

    def start(self, how="start"):
        self.url = self.admin(how).split()[-1].removesuffix("/mcp")
        eventually("the first scan ends", lambda: not self.ask("/health")["verifying"])

    def ask(self, route, body=None):
        headers = {"content-type": "application/json", "authorization": f"Bearer {self.token}"}
        request = urllib.request.Request(self.url + route, body and json.dumps(body).encode(), headers)
        with self.web.open(request, timeout=PATIENCE_SECONDS) as response:
            return json.load(response)

    def call(self, tool, **arguments):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        result = self.ask("/mcp", request)["result"]
        assert not result["isError"], result
        return result["structuredContent"]

    def found(self, query, **more):
        return [hit["path"] for hit in self.call("search", query=query, per_document=1, **more)["results"]]


def set_up(site):
    docs = site.folder / "docs"
    (docs / "财务").mkdir(parents=True)
    (site.folder / "memory").mkdir()
    (docs / "财务" / "差旅.md").write_bytes("差旅费用在月底前提交审批\r\n".encode("gbk") * 5)
    for name in ["report.pdf", "report.docx", "budget.xlsx"]:
        shutil.copy(DOCUMENTS / name, docs)
    site.admin("config", "set", "port", "0")
    site.admin("config", "set", "allow_mcp_delete", "true")
    site.admin("source", "add", "docs", "--dir", "docs", "--writable")
    site.admin("source", "add", "memory", "--dir", "memory", "--writable", "--memory")
    site.token = site.admin("token", "new", "--agent", "ann", "--admin").strip()
    site.start()


def reads(site):
    assert site.found("差旅费怎么提交")[0] == "财务/差旅.md"
    assert {"report.pdf", "report.docx"} <= set(site.found("固定资产盘点"))
    assert site.call("query-table", source="docs", path="budget.xlsx")["sheets"] != []
    assert site.call("list-sources")["sources"][0]["skipped"] == []
    (site.folder / "docs" / "new.md").write_text("A pangolin arrived.")
    eventually("a new file is noticed", lambda: site.found("pangolin") == ["new.md"])
    assert "new.md" in site.run("ymem", "search", "pangolin")


def writes(site):
    note = site.folder / "docs" / "笔记" / "plan.md"
    site.call("save", source="docs", category="笔记", filename="plan", content="The narwhal leaves on Monday.")
    site.call("replace", source="docs", path="笔记/plan", old_string="Monday", new_string="Friday")
    assert note.read_text() == "The narwhal leaves on Friday."
    site.call("rename", source="docs", old_path="笔记/plan", new_path="笔记/Plan")
    assert site.found("narwhal") == ["笔记/Plan.md"]
    site.call("delete", source="docs", path="笔记/Plan")
    assert site.found("narwhal") == []
    site.call("restore", source="docs", path="笔记/Plan.md")
    assert [path.name for path in note.parent.iterdir()] == ["Plan.md"]


def remembers(site):
    site.call("remember", statement="Staging listens on port 8443", pinned=True)
    assert "8443" in site.call("recall", query="staging")["context"]
    eventually("a hook answers", lambda: "8443" in site.run("ymem", "hook", "session-start", stdin="{}"))


def speaks_stdio(site):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "search", "arguments": {"query": "pangolin"}}
    command = site.command("ymem", "stdio", "--format", "text")
    with subprocess.Popen(command, cwd=site.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        for method, params in [("initialize", hello), ("tools/call", call)]:
            client.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode())
            client.stdin.write(b"\n")
            client.stdin.flush()
            reply = json.loads(client.stdout.readline())
    assert "path: new.md" in reply["result"]["content"][0]["text"], reply


def rebuilds(site):
    site.admin("reindex", "--full", "--wait")
    site.start("restart")
    assert site.ask("/health")["warnings"] == []
    assert site.found("pangolin") == ["new.md"]


def embeds(site):
    (site.folder / "docs" / "pets.md").write_text("My kitten sleeps on the sofa all day.")
    site.admin("config", "set", "semantic.model", site.options.model)
    site.admin("source", "edit", "docs", "--semantic")
    site.run("ymem", "index")
    assert site.found("a cat napping", mode="keyword", path="pets.md") == []
    assert site.found("a cat napping", mode="semantic")[0] == "pets.md"
    site.admin("config", "set", "sources.docs.semantic", "false")


def stops_and_starts(site):
    for _ in range(site.options.restarts):
        assert "has stopped" in site.admin("stop")
        site.admin("start")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", type=os.path.abspath)
    parser.add_argument("--runner", default="")
    parser.add_argument("--model")
    parser.add_argument("--restarts", type=int, default=2)
    options = parser.parse_args()
    steps = [set_up, reads, writes, remembers, speaks_stdio, rebuilds]
    steps += [embeds] if options.model else []
    with tempfile.TemporaryDirectory() as folder:
        site = Site(options, Path(folder))
        try:
            for step in [*steps, stops_and_starts]:
                step(site)
                print("ok", step.__name__, flush=True)
        except BaseException:
            print(*(log.read_text("utf-8") for log in site.folder.glob("data/*.log")))
            raise
        finally:
            site.admin("stop")


if __name__ == "__main__":
    main()
