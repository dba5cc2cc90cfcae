// Gets a Python onto an image that has only Node, and answers the owner until there is one.
// Whatever it downloads must match a hash in the bundle.
const { execFileSync } = require("node:child_process");
const { createHash } = require("node:crypto");
const fs = require("node:fs");

const RETRY_MS = 60_000;
const DOWNLOAD_MS = 600_000;
const MAX_DOWNLOAD = 32 * 2 ** 20;
const site = process.cwd();
const load = (path) => JSON.parse(fs.readFileSync(path, "utf8"));
const failure = () => (fs.existsSync("failure.json") ? load("failure.json") : null);

function run(program, args, more = {}) {
  const env = { ...process.env, HOME: site, MAMBA_ROOT_PREFIX: `${site}/scratch`, ...more };
  return execFileSync(program, args, { env, stdio: "pipe", timeout: 3_600_000 });
}

async function download({ url, sha256 }) {
  const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_MS) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  const chunks = [];
  let size = 0;
  for await (const chunk of response.body) {
    chunks.push(chunk);
    if ((size += chunk.length) > MAX_DOWNLOAD) break;
  }
  const content = Buffer.concat(chunks);
  if (createHash("sha256").update(content).digest("hex") !== sha256)
    throw new Error(`${url} does not have the pinned hash`);
  return content;
}

async function createPython({ micromamba, channel, python }) {
  const mamba = (...args) =>
    run(`${site}/scratch/bin/micromamba`, [...args, "--no-rc"], { CONDA_CHANNELS: channel });
  fs.mkdirSync("scratch", { recursive: true });
  fs.writeFileSync("scratch/micromamba.tar.bz2", await download(micromamba));
  run("tar", ["-xjf", "scratch/micromamba.tar.bz2", "-C", "scratch", "bin/micromamba"]);
  const [url] = JSON.parse(mamba("info", "--json")).channels;
  const base = url.slice(0, url.lastIndexOf("/"));
  const lines = Object.entries(python).map(([path, hash]) => `${base}/${path}#${hash}`);
  fs.writeFileSync("scratch/pins.txt", ["@EXPLICIT", ...lines].join("\n"));
  fs.rmSync("python", { recursive: true, force: true });
  mamba("create", "--yes", "--quiet", "--prefix", `${site}/python`, "-f", "scratch/pins.txt");
  fs.rmSync("scratch", { recursive: true });
  fs.writeFileSync("python/.whole", "");
}

async function install() {
  if (failure() && Date.now() - fs.statSync("failure.json").mtimeMs < RETRY_MS) return;
  if (fs.existsSync("programs/agents/own/current")) return;
  fs.rmSync("failure.json", { force: true });
  try {
    if (!fs.existsSync("python/.whole")) await createPython(load("runtime.json"));
    const installer = ["-s", "-m", "corral_resources.bundle.installer"];
    run(`${site}/python/bin/python`, installer, { PYTHONPATH: `${site}/code.zip` });
  } catch (error) {
    const detail = [error.message, error.stdout, error.cause].join(" ").trim().slice(-800);
    fs.writeFileSync("failure.new", JSON.stringify({ code: "install_failed", detail }));
    fs.renameSync("failure.new", "failure.json");
  }
}

function answer() {
  const call = load(0);
  const [output] = call.users[load("lease.json").owner] ?? [];
  if (!call.readonly || output === undefined) return;
  const reply = Buffer.from(JSON.stringify({ version: 1, ready: false, failure: failure() }));
  const length = Buffer.alloc(4);
  length.writeUInt32BE(reply.length);
  fs.writeSync(output, Buffer.concat([length, reply]));
}

({ install, answer })[process.argv[2]]();
