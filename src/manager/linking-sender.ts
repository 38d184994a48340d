import type { Notification } from "../model/outbox.js";
import type { NotificationSender } from "../notify/dispatcher.js";

const ERRAND_SOURCE = /^\/apis\/errand\.dev\/\w+\/namespaces\/([^/]+)\/errands\/([^/]+)$/;

/** Adds the link as each is sent, so that none is stored with an address that may change. */
export function linkingSender(sender: NotificationSender, serverUrl: string | undefined): NotificationSender {
  if (!serverUrl) return sender;
  return { deliver: (notification, namespace) => sender.deliver(withLink(notification, serverUrl), namespace) };
}

/** The notifications of other dialects keep the form that their receivers know. */
export function withLink(notification: Notification, serverUrl: string): Notification {
  const { source, subject: run, data, text } = notification;
  const [, namespace, errand] = ERRAND_SOURCE.exec(source) ?? [];
  if (!namespace) return notification;
  const url = new URL(`/${run ? "runs" : "errands"}/errand/${namespace}/${run ?? errand}`, serverUrl).href;
  return { ...notification, data: { ...data, url }, text: `${text}\n${url}` };
}
