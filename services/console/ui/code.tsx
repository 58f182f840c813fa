import { Check, Copy } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';

export function Code({ children }: { children: string }): ReactNode {
  // It may scroll, so the keyboard must reach it.
  return <pre tabIndex={0}>{children}</pre>;
}

export function CopyButton({ text, label }: { text: string; label: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setCopied(false), 2000);
    return () => clearTimeout(timer);
  }, [copied]);
  // Browsers give the clipboard only to HTTPS and localhost.
  if (!isSecureContext) return null;
  return (
    <button
      aria-label={`Copy ${label}`}
      onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}
    >
      {copied ? <Check /> : <Copy />}
      <span aria-live="polite">{copied ? 'Copied' : 'Copy'}</span>
    </button>
  );
}
