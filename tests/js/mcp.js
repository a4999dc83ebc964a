// Uses a server through the official client, and prints what it saw as JSON.
// Usage: node mcp.js NODE_MODULES COMMAND...
const { existsSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");

const [modules, command, ...args] = process.argv.slice(2);
const load = (name) => require(require.resolve(name, { paths: [modules] }));
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const client = new Client({ name: "test", version: "1" });
  const errors = [];
  client.onerror = (error) => errors.push(String(error));
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  const call = async (name, input, options) => {
    const reply = await client.callTool({ name, arguments: input }, undefined, options);
    return `${reply.isError ? "error" : "ok"}: ${reply.content[0].text}`;
  };
  const bash = (script, options) => call("run_bash", { command: script }, options);

  const { tools } = await client.listTools();
  const hints = Object.fromEntries(tools.map((tool) => [tool.name, tool.annotations]));
  const replies = [
    await call("write_file", { path: "a.txt", content: "one \u00e9\n" }),
    await call("edit_file", { path: "a.txt", old_text: "one", new_text: "two" }),
    await call("read_file", { path: "a.txt" }),
    await call("list_files", {}),
    await call("search", { pattern: "tw." }),
    await call("webfetch", { url: "http://allowed.test/" }),
    await call("read_file", { path: "~/.ssh/key" }),
    await call("webfetch", { url: "http://other.test/" }),
    await call("read_file", {}),
  ];
  const together = await Promise.all([...Array(16).keys()].map((n) => bash(`echo ${n}`)));

  const abort = new AbortController();
  const progress = [];
  const onprogress = ({ message }) => {
    progress.push(message);
    if (message === "begun") abort.abort();
  };
  const cancelled = await bash(
    "trap 'touch ended; exit' TERM; setsid sleep 600 & echo $! >pid; echo begun; wait",
    { signal: abort.signal, onprogress },
  ).catch(() => "cancelled");
  while (!existsSync("ended")) await sleep(20);
  const afterwards = await bash("while kill -0 $(cat pid) 2>/dev/null; do sleep 0.02; done");

  await client.close();
  const seen = { hints, replies, together, progress, cancelled, afterwards, errors };
  console.log(JSON.stringify(seen));
}

main();
