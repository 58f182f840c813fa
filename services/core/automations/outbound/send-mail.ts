import { Socket } from 'node:net';
import type { NodemailerError, SendMailOptions } from 'nodemailer';
import { PosternError } from '../../../../shared/errors.js';
import { TransientError } from '../runs/endings.js';
import type { AutomationSettings } from '../settings.js';

const MAIL_TIMEOUT_MS = 30_000;

/** The server's own words are left out: they can quote the account's name. */
function describeFailure({ code, responseCode }: NodemailerError): PosternError {
  if (responseCode === undefined && code !== 'EENVELOPE') {
    return new TransientError(`The mail server could not be reached, or the connection broke (${code}).`);
  }
  const subject =
    code === 'EAUTH' ? 'the credentials in SMTP_URL' : code === 'EENVELOPE' ? 'an address' : 'the message';
  const message = `The mail server refused ${subject}${responseCode ? ` (${responseCode})` : ''}.`;
  return responseCode && responseCode < 500 ? new TransientError(message) : new PosternError('failed', message);
}

export async function sendMail(
  { SMTP_URL, SMTP_FROM }: AutomationSettings,
  mail: SendMailOptions,
  timeLeftMs: number,
): Promise<{ messageId: string; rejected?: string[] }> {
  if (!SMTP_URL) throw new PosternError('failed', 'No mail was sent: the operator has not set SMTP_URL.');
  const from = mail.from || SMTP_FROM;
  if (!from) throw new PosternError('failed', 'No mail was sent: the step has no from, and SMTP_FROM is not set.');
  const { createTransport } = await import('nodemailer');
  // nodemailer only times out on silence, and cannot abort. Closing a socket of our own does both.
  const socket = new Socket();
  const transport = createTransport({ url: SMTP_URL, socket, disableFileAccess: true, disableUrlAccess: true });
  let timer: NodeJS.Timeout | undefined;
  try {
    const { messageId, rejected } = await new Promise<{ messageId: string; rejected: string[] }>((resolve, reject) => {
      const late = new TransientError('The mail server did not answer in time. It may have taken the message.');
      timer = setTimeout(() => (socket.destroy(), reject(late)), Math.min(timeLeftMs, MAIL_TIMEOUT_MS));
      transport.sendMail({ ...mail, from }).then(resolve, (error) => reject(describeFailure(error)));
    });
    return rejected.length > 0 ? { messageId, rejected } : { messageId };
  } finally {
    clearTimeout(timer);
  }
}
