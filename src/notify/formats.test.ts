import { expect, test } from "vitest";
import { mailOf, payloadOf, withLink } from "./formats.js";

const source = "/apis/errand.dev/v1/namespaces/shop/errands/backup";
const data = { event: "Failed", namespace: "shop", errand: "backup", install: "a" };
const failed = { time: "2030-01-01T00:00:00.000Z", source, text: "Failed", data, alarm: "raise" };
const bodyOf = (format, more) => JSON.parse(payloadOf({ ...failed, ...more }, { format }).body);

test.each([
  ["a run", { subject: "backup-1" }, "https://errand.example.com/runs/errand/shop/backup-1"],
  ["an errand", {}, "https://errand.example.com/errands/errand/shop/backup"],
  ["nothing for another dialect", { source: "keptn.sh" }, undefined],
])("links %s", (_name, given, url) => {
  expect(withLink({ ...failed, ...given }, "https://errand.example.com").data.url).toBe(url);
});

test.each(["cloudevents", "slack", "teams", "pagerduty", "ping"])("%s has the link", (format) => {
  const linked = withLink({ ...failed, id: "id", type: "t", subject: "backup-1" }, "https://errand.example.com");
  expect(payloadOf(linked, { format }).body).toContain("https://errand.example.com/runs/errand/shop/backup-1");
});

test("a card holds a task's text only in runs that read no Markdown, and no whole date function", () => {
  const text = "[click](http://a.invalid) <at>all</at> {{DATE(2017-02-14T06:00:00Z)}}";
  const { body } = bodyOf("teams", { text }).attachments[0].content;
  expect(body).toEqual([
    {
      type: "RichTextBlock",
      inlines: ["[click](http://a.invalid) <at>all</at> {", "{DATE(2017-02-14T06:00:00Z)}}"].map((text) => ({
        type: "TextRun",
        text,
      })),
    },
  ]);
});

test.each(["\u0001", "😀", "{{DATE("])("a long text of %j fits a card and a summary", (piece) => {
  const text = piece.repeat(20_000);
  expect(Buffer.byteLength(payloadOf({ ...failed, text }, { format: "teams" }).body)).toBeLessThan(28_000);
  const { summary } = bodyOf("pagerduty", { text }).payload;
  expect([Buffer.byteLength(summary) <= 1024, summary.isWellFormed()]).toEqual([true, true]);
});

test("an errand has one dedup key, of at most 255 characters, which another install does not share", () => {
  const keyOf = (more) => bodyOf("pagerduty", more).dedup_key;
  expect(keyOf({ alarm: "clear" })).toBe(keyOf({}));
  expect(keyOf({ data: { ...data, install: "b" } })).not.toBe(keyOf({}));
  expect(keyOf({ source: source + "x".repeat(240) }).length).toBeLessThanOrEqual(255);
});

test("a subject names the failed steps, and has none of the task's text", () => {
  const mail = mailOf({ ...failed, text: "a\r\nBcc: x@y", data: { ...data, failedSteps: ["dump"] } });
  expect(mail).toEqual({ subject: "Errand shop/backup: Failed in step dump", text: "a\r\nBcc: x@y\n" });
});
