/** Cuts a byte stream into lines. A line over `maxBytes` is not kept, and arrives as `undefined`. */
export function lineSplitter(
  onLine: (line: Buffer | undefined) => void,
  { maxBytes = Infinity, ending = '\n' }: { maxBytes?: number; ending?: string },
): (chunk: Buffer) => void {
  const endByte = ending.charCodeAt(0);
  let parts: Buffer[] = [];
  let bytes = 0;

  function keep(part: Buffer): void {
    bytes += part.length;
    if (bytes <= maxBytes) parts.push(part);
  }

  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf(endByte); end !== -1; end = chunk.indexOf(endByte, start)) {
      keep(chunk.subarray(start, end));
      const line = bytes > maxBytes ? undefined : parts.length === 1 ? parts[0] : Buffer.concat(parts);
      parts = [];
      bytes = 0;
      start = end + 1;
      onLine(line);
    }
    if (start < chunk.length) keep(chunk.subarray(start));
  };
}
