import { readFile } from "node:fs/promises";
import { Hono } from "hono";
import type { SignIn } from "./protocol.js";

const ASSETS = { "app.js": "text/javascript", "app.css": "text/css", "icon.svg": "image/svg+xml" };

/** The dashboard's files. They hold no data, so they need no caller. */
export async function page(signIn: SignIn): Promise<Hono> {
  // This code is built into dist/chunks, and the page into dist/ui.
  const read = (name: string): Promise<string> => readFile(new URL(`../ui/${name}`, import.meta.url), "utf8");
  const app = new Hono();
  for (const [name, type] of Object.entries(ASSETS)) {
    const content = await read(name);
    app.get(`/${name}`, (c) => c.body(content, 200, { "Content-Type": `${type}; charset=utf-8` }));
  }
  const html = (await read("index.html")).replace("<html", `<html data-sign-in="${signIn}"`);
  return app.get("*", (c) => c.html(html));
}
