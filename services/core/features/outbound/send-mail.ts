import type { NodemailerError, SendMailOptions } from 'nodemailer';
import { deadline } from '../../../../shared/deadline.js';
import { PosternError } from '../../../../shared/errors.js';
import { mailFailureOf } from './mail-failure.js';
import { openMailTransport } from './mail-transport.js';
import { OutboundError } from './outbound-error.js';
import type { MailSettings } from './settings.js';

const MAIL_TIMEOUT_MS = 30_000;

/** A mail that the server may have taken is not transient, since another attempt could deliver it twice. */
function describeFailure(error: NodemailerError, isHandedOver: boolean): OutboundError {
  const { cause, remedy, transient, refused } = mailFailureOf(error);
  if (isHandedOver && !refused) return new OutboundError(`The mail server ${cause}. It may have taken the message.`);
  const message = `No mail was sent: the mail server ${cause}.${remedy ? ` ${remedy}` : ''}`;
  return new OutboundError(message, { transient, sent: false });
}

export async function sendMail(
  { SMTP_URL, SMTP_FROM }: MailSettings,
  mail: SendMailOptions,
  timeLeftMs: number,
  stop?: AbortSignal,
): Promise<{ messageId: string; rejected?: string[] }> {
  if (!SMTP_URL) throw new PosternError('failed', 'No mail was sent: the operator has not set SMTP_URL.');
  const from = mail.from || SMTP_FROM;
  if (!from) throw new PosternError('failed', 'No mail was sent: the step has no from, and SMTP_FROM is not set.');
  const signal = deadline(Math.max(0, Math.ceil(Math.min(timeLeftMs, MAIL_TIMEOUT_MS))), stop);
  const transport = await openMailTransport(SMTP_URL);
  // A server takes a mail only at the dot that ends it, which nodemailer writes once it has read the whole message.
  let isHandedOver = false;
  transport.use('stream', ({ message }, done) => {
    message.processFunc((stream) => stream.once('end', () => (isHandedOver = true)));
    done();
  });
  const { messageId, rejected } = await transport
    .sendMail({ ...mail, from, signal })
    .catch((error: NodemailerError) => {
      throw describeFailure(error, isHandedOver);
    });
  return rejected?.length ? { messageId, rejected } : { messageId };
}
