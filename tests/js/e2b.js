// Uses a server through E2B's own SDK, which finds it by the E2B_ variables. Its template "web" must
// allow allowed.test and *.wild.test, and OTHER_KEY must be a second key.
// Usage: node e2b.js NODE_MODULES STEP...
const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");
const { gzipSync } = require("node:zlib");

const [modules, ...wanted] = process.argv.slice(2);
const { Sandbox } = require(require.resolve("e2b", { paths: [modules] }));
const { E2B_API_URL: url, E2B_API_KEY: key, OTHER_KEY: otherKey } = process.env;
const bytes = (text) => new TextEncoder().encode(text);
const named = (name, message = /./) => ({ name, message });

async function until(condition) {
  while (!(await condition())) await sleep(20);
}

/** Sends a request to the server under any host name. */
async function send(path, headers, body) {
  const request = http.request(url + path, { method: body ? "POST" : "GET", headers });
  request.end(body);
  const [response] = await once(request, "response");
  const text = Buffer.concat(await response.toArray()).toString();
  return { status: response.statusCode, text };
}

const SERVER = `
import http.server, json
class Echo(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_GET(self):
        if self.headers["Upgrade"]:
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\\r\\nConnection: upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n")
            for line in self.rfile:
                self.wfile.write(line.upper())
            return
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        seen = json.dumps([self.path, len(body), str(self.headers)]).encode()
        self.send_response(201)
        self.send_header("Content-Length", len(seen))
        self.end_headers()
        self.wfile.write(seen)
    do_POST = do_GET
server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Echo)
print("listening", flush=True)
server.serve_forever()`;

let box;
const sh = async (script, options) => (await box.commands.run(script, options)).stdout;

const steps = {
  async create() {
    const metadata = { who: "a b&c=%+\u00e9" };
    box = await Sandbox.create("web", { metadata, envs: { SET: "once" }, timeoutMs: 900_000 });
    const info = await box.getInfo();
    assert.deepEqual([info.templateId, info.state, info.metadata], ["web", "running", metadata]);
    assert.ok(info.endAt - info.startedAt >= 900_000);
    assert.ok(await box.isRunning());
    assert.equal(await sh("echo $SET $MORE; ls -A", { envs: { MORE: "twice" } }), "once twice\n");
  },

  async commands() {
    const seen = [];
    const talk = await box.commands.run("echo first; read word; echo $word >&2; cat; exit 3", {
      background: true,
      stdin: true,
      onStdout: (text) => seen.push(text),
    });
    await until(() => seen.join("") === "first\n");
    assert.deepEqual(
      (await box.commands.list()).map((one) => one.pid),
      [talk.pid],
    );
    await talk.sendStdin("second\n");
    const stream = box.commands.streamInput(talk.pid);
    await stream.send("third");
    await stream.close();
    await talk.closeStdin();
    const failure = await talk.wait().catch((error) => error);
    assert.deepEqual(
      [failure.exitCode, failure.stdout, failure.stderr],
      [3, "first\nthird", "second\n"],
    );

    assert.equal(await sh("pwd", { cwd: "/usr" }), "/usr\n");
    assert.equal((await sh("head -c 3000000 /dev/zero")).length, 3_000_000);
    await assert.rejects(sh("true", { cwd: "/absent" }), named("InvalidArgumentError", /absent/));
    await assert.rejects(sh("sleep 600", { timeoutMs: 500 }), named("TimeoutError"));
    await until(async () => (await box.commands.list()).length === 0);
  },

  async signals() {
    const sleeper = await box.commands.run("sleep 600", { background: true });
    await sleeper.disconnect();
    const again = await box.commands.connect(sleeper.pid);
    assert.equal(await box.commands.kill(sleeper.pid), true);
    await assert.rejects(again.wait(), named("CommandExitError", /signal: killed/));
    assert.equal(await box.commands.kill(sleeper.pid), false);

    // The SDK itself sends only KILL.
    const polite = await box.commands.run(
      "trap 'echo bye; exit 0' TERM; echo $$; sleep 600 & wait",
      { background: true },
    );
    await until(() => polite.stdout !== "");
    const headers = {
      "E2b-Sandbox-Id": box.sandboxId,
      "X-API-Key": key,
      "Content-Type": "application/json",
    };
    const body = JSON.stringify({ process: { pid: polite.pid }, signal: "SIGNAL_SIGTERM" });
    assert.equal((await send("/process.Process/SendSignal", headers, body)).status, 200);
    assert.equal((await polite.wait()).stdout, `${polite.pid}\nbye\n`);
  },

  async terminal() {
    let screen = "";
    const onData = (data) => (screen += Buffer.from(data));
    const shell = await box.pty.create({ cols: 91, rows: 17, onData, timeoutMs: 0 });
    const type = async (text, awaited) => {
      await box.pty.sendInput(shell.pid, bytes(text));
      await until(() => screen.includes(awaited));
    };
    await type("PS1=rea''dy:; stty size\n", "17 91");
    await box.pty.resize(shell.pid, { cols: 50, rows: 40 });
    await type("stty size\n", "40 50");
    await type("sh -c 'echo $((6 * 7))x; exec sleep 600'\n", "42x");
    screen = "";
    await type("\x03", "ready:");
    await type("echo status $?; exit 7\n", "status 130");
    assert.equal((await shell.wait().catch((error) => error)).exitCode, 7);
  },

  async files() {
    const { files } = box;
    const home = (await sh("pwd")).trim();
    const odd = 'a "b" \u00e9\\.txt';
    assert.equal((await files.write("one/two.txt", "text")).path, `${home}/one/two.txt`);
    await files.write([
      { path: `~/one/${odd}`, data: "" },
      { path: "one/deep/3", data: "3" },
    ]);
    const large = Uint8Array.from({ length: 3_000_000 }, (_, n) => n * 31 + (n >> 9));
    await files.write("large", large.buffer);
    await files.write("zipped", new Blob([large]).stream(), { gzip: true });
    assert.equal(
      await sh("cat one/two.txt one/deep/3; sha1sum <large >sum; sha1sum <zipped | grep -cf sum"),
      "text31\n",
    );
    assert.deepEqual(await files.read("large", { format: "bytes" }), large);
    assert.equal(await files.read(`one/${odd}`), "");

    await sh("ln -s two.txt one/link; chmod 640 one/two.txt; mkfifo pipe");
    const listed = await files.list("one", { depth: 2 });
    assert.deepEqual(
      listed.map((entry) => `${entry.type} ${entry.name}`),
      [`file ${odd}`, "dir deep", "file 3", "symlink link", "file two.txt"],
    );
    const info = await files.getInfo("one/two.txt");
    assert.deepEqual(
      [info.size, info.mode, info.permissions, info.owner],
      [4, 0o640, "-rw-r-----", "user"],
    );
    assert.ok(Math.abs(info.modifiedTime - Date.now()) < 3_600_000);
    assert.deepEqual(
      [await files.makeDir("made/deeply"), await files.makeDir("made/deeply")],
      [true, false],
    );
    assert.equal((await files.rename("one", "made/moved")).type, "dir");
    assert.equal(await files.read("made/moved/link"), "text");
    await files.remove("made");
    assert.equal(await files.exists("made/moved/two.txt"), false);

    await assert.rejects(files.read("absent"), named("FileNotFoundError"));
    await assert.rejects(files.list("absent"), named("FileNotFoundError"));
    await assert.rejects(files.read("pipe"), named("InvalidArgumentError"));
    await assert.rejects(files.write("/usr/bin/planted", "x"), named("SandboxError", /^403/));

    const upload = await box.uploadUrl("signed", { useSignatureExpiration: 600 });
    const zipped = {
      method: "POST",
      body: gzipSync("by link"),
      headers: { "Content-Encoding": "gzip" },
    };
    assert.equal((await fetch(upload, zipped)).status, 200);
    const download = await box.downloadUrl("signed");
    assert.equal(await (await fetch(download)).text(), "by link");
    assert.equal((await fetch(download.replace("=signed", "=large"))).status, 401);
    assert.equal(
      (await fetch(await box.downloadUrl("signed", { useSignatureExpiration: -9 }))).status,
      401,
    );
  },

  async watch() {
    const seen = new Set();
    await box.files.makeDir("watched");
    const note = (event) => seen.add(`${event.type} ${event.name}`);
    const watcher = await box.files.watchDir("watched", note, { recursive: true });
    await sh("mkdir watched/in; touch watched/in/a");
    await until(() => seen.has("create in/a"));
    await sh("cd watched/in; echo x >>a; chmod 600 a; mv a b; rm b");
    const changes = ["write in/a", "chmod in/a", "rename in/a", "create in/b", "remove in/b"];
    await until(() => changes.every((change) => seen.has(change)));
    await sh("cd watched; mv in moved; touch moved/c");
    await until(() => seen.has("create moved/c"));
    await sh("mv watched/moved left; touch left/d watched/last");
    await until(() => seen.has("create last"));
    assert.ok(!seen.has("create moved/d"));
    await watcher.stop();
    await assert.rejects(box.files.watchDir("absent", note), named("FileNotFoundError"));
  },

  async listen() {
    await box.files.write("server.py", SERVER);
    const server = await box.commands.run("python3 server.py", { background: true, timeoutMs: 0 });
    await until(() => server.stdout !== "");
    await server.disconnect();
  },

  /** The test does something to the server here. */
  async midway() {
    console.log("midway");
    await once(process.stdin, "data");
    process.stdin.destroy();
  },

  async connect() {
    await box.files.write("kept", "still here");
    box = await Sandbox.connect(box.sandboxId);
    assert.equal(await sh("cat kept"), "still here");
    assert.match((await box.commands.list())[0].args.at(-1), /server.py/);
  },

  async ports() {
    const Host = box.getHost(8000);
    const answer = await send(
      "/a%2Fb?c",
      { Host, "X-API-Key": key, Mine: "passed" },
      "x".repeat(300_000),
    );
    const [path, length, headers] = JSON.parse(answer.text);
    assert.deepEqual([answer.status, path, length], [201, "/a%2Fb?c", 300_000]);
    assert.ok(
      headers.includes("Mine: passed") && !headers.includes(key) && !/secret/i.test(headers),
    );
    assert.equal((await send("/", { Host })).status, 201);
    const byHeader = {
      "E2b-Sandbox-Id": box.sandboxId,
      "E2b-Sandbox-Port": 8000,
      "E2b-Traffic-Access-Token": box.trafficAccessToken,
    };
    assert.equal((await send("/", byHeader)).status, 201);
    const closed = await send("/", { Host: box.getHost(8001) });
    assert.match(`${closed.status} ${closed.text}`, /^502 .*port is not open/);

    const request = http.get(url, {
      headers: { Host, Connection: "upgrade", Upgrade: "websocket" },
    });
    const [, socket] = await once(request, "upgrade");
    for (const word of ["ping\n", "pong\n"]) {
      socket.write(word);
      assert.equal(String((await once(socket, "data"))[0]), word.toUpperCase());
    }
    socket.destroy();
  },

  async network() {
    const reach = (sandbox, what) =>
      sandbox.commands.run(`curl -sf -m 20 ${what}`).then(
        (result) => result.stdout,
        (error) => error.name,
      );
    assert.equal(await reach(box, "http://allowed.test/"), "hello");
    assert.equal(await reach(box, "http://other.test/"), "CommandExitError");
    assert.equal(await reach(box, "--noproxy '*' http://11.22.33.44/direct"), "CommandExitError");

    const narrow = await Sandbox.create("web", { network: { allowOut: ["*.a.wild.test"] } });
    assert.equal(await reach(narrow, "http://allowed.test/"), "CommandExitError");
    await narrow.kill();
    for (const wider of ["other.test", "allowed.test:22", "*.test", "11.22.33.44"]) {
      await assert.rejects(
        Sandbox.create("web", { network: { allowOut: [wider] } }),
        named("SandboxError", /^403.*only narrow/),
      );
    }
  },

  async unsupported() {
    const refused = named("SandboxError", /^501: Berm does not support/);
    await assert.rejects(box.pause(), refused);
    await assert.rejects(box.getMetrics(), refused);
    await assert.rejects(box.createSnapshot(), refused);
    await assert.rejects(box.updateNetwork({ allowOut: ["other.test"] }), refused);
    await assert.rejects(Sandbox.create({ lifecycle: { onTimeout: "pause" } }), refused);
    await assert.rejects(
      Sandbox.create({ network: { egressProxy: { address: "a.test:1" } } }),
      refused,
    );
    await assert.rejects(sh("id", { user: "root" }), /does not support any user but/);
    await assert.rejects(Sandbox.create("../keys"), /404: there is no template.*base, .*web/);
    await assert.rejects(Sandbox.create({ timeoutMs: 1e9 }), /400: a sandbox may live for 24h/);
  },

  async strangers() {
    const [id, theirs] = [box.sandboxId, { apiKey: otherKey }];
    const other = await Sandbox.create(theirs);
    assert.deepEqual(
      (await Sandbox.list(theirs).nextItems()).map((one) => one.sandboxId),
      [other.sandboxId],
    );
    await assert.rejects(Sandbox.getInfo(id, theirs), named("SandboxNotFoundError"));
    await assert.rejects(Sandbox.connect(id, theirs), named("SandboxNotFoundError"));
    await assert.rejects(Sandbox.setTimeout(id, 1000, theirs), named("SandboxNotFoundError"));
    assert.equal(await Sandbox.kill(id, theirs), false);
    await assert.rejects(
      Sandbox.list({ apiKey: "e2b_0000" }).nextItems(),
      named("AuthenticationError"),
    );

    const credentials = (apiKey, sandbox) => ({
      "X-API-Key": apiKey,
      "X-Access-Token": sandbox.envdAccessToken,
      "E2b-Traffic-Access-Token": sandbox.trafficAccessToken,
    });
    const statuses = async (given) => {
      const answers = await Promise.all([
        send(`/v2/sandboxes/${id}/logs`, given),
        send("/files?path=kept", { ...given, "E2b-Sandbox-Id": id }),
        send(
          "/process.Process/List",
          { ...given, "E2b-Sandbox-Id": id, "Content-Type": "application/json" },
          "{}",
        ),
        send("/", { ...given, Host: `8000-${id}.localhost` }),
      ]);
      return answers.map((answer) => answer.status);
    };
    assert.deepEqual(await statuses(credentials(key, box)), [200, 200, 200, 201]);
    assert.deepEqual(await statuses(credentials(otherKey, other)), [404, 401, 401, 401]);
    assert.equal(
      (await send("/", { Host: other.getHost(8000).replace(other.sandboxId, id) })).status,
      401,
    );

    const look =
      "cat ~/kept; curl -so /dev/null -m 20 localhost:8000 && echo ' port'; grep -qs 'server[.]py' /proc/*/cmdline && echo process; true";
    assert.equal(await sh(look), "still here port\nprocess\n");
    assert.equal((await other.commands.run(look)).stdout, "");
    await other.kill();
  },

  async logs() {
    const { logs } = JSON.parse(
      (await send(`/v2/sandboxes/${box.sandboxId}/logs`, { "X-API-Key": key })).text,
    );
    assert.ok(
      logs.some((event) => event.message === "call" && event.fields.command.includes("cat kept")),
    );
    assert.ok(logs.some((event) => event.level === "warn" && event.fields.host === "other.test"));
  },

  async list() {
    const { metadata } = await box.getInfo();
    const more = [
      await Sandbox.create({ metadata }),
      await Sandbox.create({ idempotencyKey: "once" }),
    ];
    assert.equal((await Sandbox.create({ idempotencyKey: "once" })).sandboxId, more[1].sandboxId);
    const ids = async (options) => {
      const pages = [];
      for (const pager = Sandbox.list(options); pager.hasNext;) {
        pages.push((await pager.nextItems()).map((one) => one.sandboxId));
      }
      return pages;
    };
    const [first, second, third] = [box, ...more].map((one) => one.sandboxId);
    assert.deepEqual(await ids({ limit: 2 }), [[third, second], [first]]);
    assert.deepEqual(await ids({ limit: 1, order: "asc", query: { metadata } }), [
      [first],
      [second],
    ]);
    assert.deepEqual(await ids({ query: { template: "web" } }), [[first]]);
    assert.deepEqual(await ids({ query: { state: ["paused"] } }), [[]]);

    await more[0].setTimeout(3_000_000);
    assert.ok((await more[0].getInfo()).endAt - Date.now() > 2_000_000);
    await Promise.all(more.map((one) => one.setTimeout(1000)));
    await until(async () => !(await more[0].isRunning()) && !(await more[1].isRunning()));
    assert.deepEqual(await ids(), [[first]]);
  },

  async kill() {
    const running = await box.commands.run("sleep 600", { background: true });
    assert.equal(await box.kill(), true);
    await assert.rejects(running.wait(), /sandbox was (killed|not found)/);
    await until(async () => !(await box.isRunning()));
    assert.equal(await box.kill(), false);
    await assert.rejects(sh("true"), /sandbox was not found/);
    await assert.rejects(Sandbox.connect(box.sandboxId), named("SandboxNotFoundError"));
  },
};

async function main() {
  for (const name of wanted.length > 0 ? wanted : Object.keys(steps)) {
    console.log(name === "midway" ? "" : name);
    await steps[name]();
  }
  console.log("done");
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
