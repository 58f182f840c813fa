import react from '@vitejs/plugin-react';
import { defineConfig, type UserConfig } from 'vite';

export function pageConfig(base: string, outDir: string): UserConfig {
  return defineConfig({
    base,
    plugins: [react()],
    logLevel: 'warn',
    build: {
      outDir,
      emptyOutDir: true,
      // The content security policy allows no data: URLs.
      assetsInlineLimit: 0,
      license: { fileName: 'licenses.md' },
    },
  });
}

export default pageConfig('/console/', '../../dist/services/console');
