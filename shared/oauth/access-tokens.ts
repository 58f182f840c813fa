import { LRUCache } from 'lru-cache';
import { Counter } from 'prom-client';
import { isRefusal, type Verdict } from './holder.js';
import { Standings, type ResolveCallers, type Standing } from './standings.js';
import type { TokenVerifier } from './token-verifier.js';

const MAX_TOKENS = 20_000;
const MAX_TOKEN_CHARACTERS = 24 * 1024 * 1024;
/** A token is verified again after this long, so that withdrawing a signing key ends its tokens. */
const TRUST_MS = 5 * 60_000;

const verifications = new Counter({
  name: 'postern_oauth_token_verifications_total',
  help: 'Access tokens whose signature and claims were checked',
  labelNames: ['outcome'],
});

/** Turns OAuth access tokens into callers. A token already seen costs one lookup in memory. */
export class AccessTokens {
  readonly #verify: TokenVerifier;
  readonly #standings: Standings;
  readonly #seen = new LRUCache<string, { readonly standing: Standing; readonly trustedUntil: number }>({
    max: MAX_TOKENS,
    maxSize: MAX_TOKEN_CHARACTERS,
    sizeCalculation: (_entry, token) => token.length,
  });

  constructor(verify: TokenVerifier, resolve: ResolveCallers) {
    this.#verify = verify;
    this.#standings = new Standings(resolve);
  }

  /** Rejects when the keys or the caller's current rights cannot be had. */
  judge(token: string): Verdict | Promise<Verdict> {
    const seen = this.#seen.get(token);
    return seen && Date.now() < seen.trustedUntil ? this.#standings.verdictOn(seen.standing) : this.#admit(token);
  }

  async #admit(token: string): Promise<Verdict> {
    const verified = await this.#verify(token);
    verifications.inc({ outcome: isRefusal(verified) ? verified.refused : 'accepted' });
    if (isRefusal(verified)) return verified;
    const standing = this.#standings.of(verified.holder);
    this.#seen.set(token, { standing, trustedUntil: Math.min(verified.expiresAt, Date.now() + TRUST_MS) });
    return this.#standings.verdictOn(standing);
  }
}
