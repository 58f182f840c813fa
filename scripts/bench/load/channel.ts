/** One connection, with one request in flight. */
export interface Channel<Request, Reply> {
  send(request: Request): Promise<Reply>;
  close(): unknown;
}
