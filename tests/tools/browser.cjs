// One headless Chromium for tests and benchmarks. Each line of input is a JSON list, [code, value].
// The code is the body of an async function of `page`, `open` and `value`, and each line of output
// has what it returned, and every error, dialog and request since the last.
const { chromium } = require("playwright-core");
const { createInterface } = require("node:readline");
const { pathToFileURL } = require("node:url");

const FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"];
const AsyncFunction = (async () => {}).constructor;

async function serve(executablePath) {
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  const page = await browser.newPage({ offline: true });
  const problems = [];
  let address;

  async function open(path, { width = 1280, height = 900, colorScheme = "light" } = {}) {
    address = pathToFileURL(path).href;
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme, media: "screen" });
    await page.goto(address);
  }

  page.on("pageerror", (error) => problems.push(String(error.stack)));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url() === address || problems.push(request.url()));
  page.on("dialog", (dialog) => {
    problems.push(`a dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  for await (const line of createInterface({ input: process.stdin })) {
    const [code, value] = JSON.parse(line);
    const step = new AsyncFunction("page", "open", "value", code);
    const result = await step(page, open, value).catch((error) => problems.push(String(error)));
    console.log(JSON.stringify({ result: result ?? null, problems: problems.splice(0) }));
  }
  await browser.close();
}

serve(process.argv[2]);
