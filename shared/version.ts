import { createRequire } from 'node:module';

/** `#package` is mapped in package.json, so it resolves from the sources and from `dist` alike. */
export const VERSION: string = createRequire(import.meta.url)('#package').version;
