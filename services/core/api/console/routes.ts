import { Router } from 'express';
import { bearerToken } from '../../../../shared/static-tokens.js';
import type { ApiCore } from '../context.js';
import { builtPageRoutes } from './built-page.js';

export const CONSOLE_PATH = '/console';

/** All that the page shows comes from procedures, which check the caller. */
export function consoleRoutes(core: ApiCore): Router {
  return Router()
    .use(builtPageRoutes(core, 'console'))
    .post('/link', (request, response) => {
      const token = core.consoleLinks?.redeem(bearerToken(request.headers.authorization) ?? '');
      response.set('cache-control', 'no-store');
      if (token) response.json({ token });
      else response.status(403).json({ error: { code: 'forbidden', message: 'That link is used or has expired.' } });
    })
    .delete('/link', (request, response) => {
      core.consoleLinks?.revoke(bearerToken(request.headers.authorization) ?? '');
      response.status(204).end();
    });
}
