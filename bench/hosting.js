// Times E2B's SDK for hosting.py, which sends one call a line as JSON and gets one line back.
// Usage: node hosting.js NODE_MODULES
const { createInterface } = require("node:readline");
const { Sandbox } = require(require.resolve("e2b", { paths: [process.argv[2]] }));

const options = { timeoutMs: 3_600_000 };
const FILES_A_FOLDER = 100;
const fill = (files) => `python3 -c '
import os
for folder in range(${files / FILES_A_FOLDER}):
    os.mkdir(str(folder))
    for file in range(${FILES_A_FOLDER}):
        with open(f"{folder}/{file}", "wb") as out:
            out.write(os.urandom(1000))'`;

/** Returns the sandbox's id, and the milliseconds until its first command has ended. */
async function timed(open, command) {
  const start = performance.now();
  const sandbox = await open();
  if (sandbox instanceof Error) throw sandbox;
  await sandbox.commands.run(command);
  return [sandbox.sandboxId, performance.now() - start];
}

const hasLast = (files) => `test -s ${files / FILES_A_FOLDER - 1}/${FILES_A_FOLDER - 1}`;

const calls = {
  create: () => timed(() => Sandbox.create(options), "true"),
  fill: (files) => timed(() => Sandbox.create(options), fill(files)),
  fork: (id, files) => timed(async () => (await Sandbox.fork(id, options))[0], hasLast(files)),
  resume: (id, files) => timed(() => Sandbox.connect(id, options), hasLast(files)),
  pause: (id) => Sandbox.pause(id),
  kill: (id) => Sandbox.kill(id),

  async pauseMany(count) {
    const some = async () => {
      while (count-- > 0) {
        const sandbox = await Sandbox.create(options);
        await sandbox.files.write("file", sandbox.sandboxId);
        await sandbox.pause({ mode: "filesystem" });
      }
    };
    await Promise.all([some(), some(), some(), some()]);
  },

  async countPaused() {
    const pages = Sandbox.list({ query: { state: ["paused"] } });
    let count = 0;
    while (pages.hasNext) count += (await pages.nextItems()).length;
    return count;
  },
};

async function main() {
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...values] = JSON.parse(line);
    console.log(JSON.stringify((await calls[name](...values)) ?? null));
  }
}

main();
