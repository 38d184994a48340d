import { expect, test } from "vitest";
import { proxyFor } from "./proxy-rules.js";

const chosen = (url, env) => proxyFor(new URL(url), env)?.href;

test.each([
  ["https://a.test", { HTTPS_PROXY: "http://s:1", HTTP_PROXY: "http://p:1" }, "http://s:1/"],
  ["http://a.test", { HTTPS_PROXY: "http://s:1", http_proxy: "http://p:1" }, "http://p:1/"],
  ["https://a.test", { HTTP_PROXY: "http://p:1", ALL_PROXY: "http://p:1" }, undefined],
  ["https://a.test", { HTTPS_PROXY: "http://upper", https_proxy: "http://lower" }, "http://upper/"],
  ["https://a.test", { HTTPS_PROXY: "", https_proxy: "http://lower" }, "http://lower/"],
  ["https://a.test", { HTTPS_PROXY: "u:p@s:3128" }, "http://u:p@s:3128/"],
  ["https://a.test", { HTTPS_PROXY: "socks5://s" }, "socks5://s"],
  ["https://a.test", { HTTPS_PROXY: "s", NO_PROXY: "", no_proxy: "a.test" }, undefined],
  ["https://a.test", { HTTPS_PROXY: "s", NO_PROXY: "b.test", no_proxy: "a.test" }, "http://s/"],
  ["https://127.0.0.1", { HTTPS_PROXY: "ftp://unused" }, undefined],
])("%s with %j goes through %s", (url, env, want) => {
  expect(chosen(url, env)).toBe(want);
});

test.each([
  ["localhost:6443", "", true],
  ["127.8.9.1", "", true],
  ["[::1]", "", true],
  ["[::ffff:127.0.0.1]", "", true],
  ["a.test", "b.test, *", true],
  ["10.0.0.1", "*", true],
  ["a.test", " A.Test ,b", true],
  ["x.a.test", "a.test", true],
  ["xa.test", "a.test", false],
  ["a.test", ".a.test", false],
  ["x.a.test", ".a.test", true],
  ["a.test", "*.a.test", false],
  ["x.a.test", "*.a.test", true],
  ["a.test", "a.test:443", true],
  ["a.test:6443", "a.test:443", false],
  ["bücher.test", "BÜCHER.test", true],
  ["10.96.0.1", "10.96.0.0/12", true],
  ["10.96.0.1", "10.96.3.4/12", true],
  ["10.112.0.1", "10.96.0.0/12", false],
  ["10.96.0.1", "10.96.0.1", true],
  ["10.96.0.1", "10.96.0.1:6443", false],
  ["10.96.0.1", "0.1,10.96.*", false],
  ["10.96.0.1", "::/0", false],
  ["[fd00::1]", "fd00::/8", true],
  ["[fd00::1]", "fd00:0::1", true],
  ["[fd00::1]", "[fd00::1]:443", true],
  ["[fd00::1]", "[fd00::1]:80,0.0.0.0/0", false],
  ["10.0.0.1", "10.0.0.0/33,,:443,/8,.", false],
  ["a.test", "10.0.0.0/8,,:443,.", false],
])("%s with NO_PROXY=%j is direct: %s", (host, NO_PROXY, isDirect) => {
  expect(chosen(`https://${host}`, { HTTPS_PROXY: "proxy", NO_PROXY }) === undefined).toBe(isDirect);
});

test.each(["ftp://u:hunter2@p", "http://u:hunter2#@p", "http://"])("refuses the proxy %s without quoting it", (url) => {
  expect(() => chosen("https://a.test", { https_proxy: url })).toThrow(/^HTTPS_PROXY must be an [^@]*encoded$/);
});
