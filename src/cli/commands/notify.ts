/** `errand notify test`: one notification, sent by the operator's own code and tried once. */
import { randomBytes } from "node:crypto";
import { UserError } from "../../client/errors.js";
import { followProxyVariables } from "../../kube/client/proxy-agent.js";
import { type ChannelFormat, followsAlarms, type Notification } from "../../model/outbox.js";
import { formatTime } from "../../model/time.js";
import { followChannels } from "../../notify/channels.js";
import { ChannelSender, RETRY_POLICY } from "../../notify/sender.js";
import { EXIT, type ExitCode } from "../program/command.js";
import { sign } from "../render/marks.js";
import { printLines } from "../terminal/print.js";

export async function testChannel(name: string, { channels: path }: { readonly channels: string }): Promise<ExitCode> {
  const channels = await (await followChannels(path, () => {}))();
  const channel = channels.get(name);
  if (!channel)
    throw new UserError(`${path} has no channel ${name}. It has: ${[...channels.keys()].join(", ") || "none"}`);
  followProxyVariables(process.env);
  const sender = new ChannelSender(async () => channels, undefined, { ...RETRY_POLICY, giveUpAfterMs: 0 });
  const outcome = await sender.deliver(sample(name, channel.format));
  const hint = channel.format === "pagerduty" ? ". Resolve its incident by hand" : "";
  await printLines([
    outcome.result === "dropped"
      ? [sign("Failed"), ` ${name} did not take it: ${outcome.why}`]
      : [sign("Succeeded"), ` ${name} has taken a test message${hint}`],
  ]);
  return outcome.result === "dropped" ? EXIT.runDidNotSucceed : EXIT.success;
}

function sample(channel: string, format: ChannelFormat): Notification {
  const id = randomBytes(16).toString("hex");
  const message = `This is a test of the channel ${channel}. Nothing has failed`;
  return {
    id,
    time: formatTime(Date.now()),
    channel,
    type: "dev.errand.test",
    source: "/apis/errand.dev/v1/namespaces/default/errands/test",
    // In place of an install's name, so that each test opens an incident of its own.
    data: { event: "Test", namespace: "default", errand: "test", message, install: id },
    text: `Errand: ${message}`,
    alarm: followsAlarms(format) ? (format === "ping" ? "clear" : "raise") : undefined,
  };
}
