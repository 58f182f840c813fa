import { fileURLToPath } from 'node:url';
import express, { Router } from 'express';
import { builtInAuth } from '../../features/identity/built-in.js';
import type { ApiCore } from '../context.js';

export interface SignInOptions {
  readonly password: boolean;
  readonly outsideIssuer: boolean;
}

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'font', 'connect'].map((kind) => `${kind}-src 'self'`),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // With no policy allowed, the browser refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

/** Serves a page that Vite built into this folder of `services`. It holds no data, so anyone may load it. */
export function builtPageRoutes(core: ApiCore, folder: string): Router {
  const root = fileURLToPath(new URL(`../../../${folder}/`, import.meta.url));
  return Router()
    .use((_request, response, next) => {
      response.set(HEADERS);
      next();
    })
    .use('/assets', express.static(`${root}assets`, { immutable: true, maxAge: '1y', redirect: false }))
    .use('/assets', (_request, _response, next) => next('router'))
    .get('/sign-in-options', (_request, response) => {
      const options: SignInOptions = {
        password: Boolean(builtInAuth(core.app, core.config)?.password),
        outsideIssuer: core.config.OAUTH_ISSUER !== undefined,
      };
      response.set('cache-control', 'no-store').json(options);
    })
    .get(/.*/, (_request, response) => {
      response.sendFile('index.html', { root, headers: { 'cache-control': 'no-cache' } });
    });
}
