// Drives Chromium for the page's tests and benchmark. Each line of input is a JSON array that
// names a step and its arguments, and each gets one line of JSON back: {"value"} or {"error"}.

const { createInterface } = require("node:readline");
const { chromium } = require("playwright-core");

/** Only to end a test that hangs. */
const PATIENCE_MILLIS = 60_000;

async function main() {
  const browser = await chromium.launch({
    executablePath: process.argv[2],
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(PATIENCE_MILLIS);
  const origins = new Set();
  const faults = [];
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  page.on("console", (message) => {
    // A refused request is logged too, and the page shows that itself.
    const refusal = /status of (401|409)/.test(message.text());
    if (message.type() === "error" && !refusal) faults.push(message.text());
  });

  const steps = {
    open: async (url) => void (await page.goto(url)),
    click: (selector) => page.locator(selector).click(),
    type: (selector, text) => page.locator(selector).fill(text),
    select: (selector, value) => page.locator(selector).selectOption(value),
    press: (key) => page.keyboard.press(key),
    see: (selector) => page.locator(selector).first().waitFor(),
    miss: (selector) => page.locator(selector).first().waitFor({ state: "hidden" }),
    texts: (selector) => page.locator(selector).allTextContents(),
    evaluate: (expression) => page.evaluate(expression),
    prefer: (colorScheme) => page.emulateMedia({ colorScheme }),
    photograph: async (path) => void (await page.screenshot({ path })),
    origins: () => [...origins],
    faults: () => faults,
  };

  for await (const line of createInterface({ input: process.stdin })) {
    const [step, ...words] = JSON.parse(line);
    try {
      console.log(JSON.stringify({ value: (await steps[step](...words)) ?? "" }));
    } catch (error) {
      const text = await page.locator("body").innerText();
      console.log(
        JSON.stringify({ error: [error.message, ...faults, text.slice(0, 2000)].join("\n") }),
      );
    }
  }
  await browser.close();
}

main();
