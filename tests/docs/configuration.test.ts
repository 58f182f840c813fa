import { expect, test } from 'vitest';
import { coreSettings } from '../../services/core/config.js';
import { gatewaySettings } from '../../services/gateway/config.js';
import { tracingSettings } from '../../shared/tracing/tracer.js';
import { proseOf } from './pages.js';

const settings = { ...coreSettings.shape, ...gatewaySettings.shape, ...tracingSettings.shape };
const page = proseOf('docs/configuration.md');

/** Names with a placeholder, such as `MCP_TOKEN_<ROLE>`, are left out. */
const documented = [...page.matchAll(/^\| (`.*?) \|(.*?)\|/gm)].flatMap(([, names, defaults]) =>
  [...names!.matchAll(/`([A-Z_]+)`/g)].map(([, name], index) => ({
    name: name!,
    shown: defaults!.split(',')[index]?.replaceAll('`', '').trim(),
  })),
);

test('the page names every setting that the services read', () => {
  expect(Object.keys(settings).filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

test('it lists no other, apart from the data folder of the commands', () => {
  expect(documented.map(({ name }) => name).filter((name) => !(name in settings))).toEqual(['POSTERN_DATA_DIR']);
});

test('it gives their defaults', () => {
  const withDefaults = Object.entries(settings).flatMap(([name, schema]) => {
    const { data } = schema.safeParse(undefined);
    return data === undefined ? [] : [{ name, shown: String(data) || 'none' }];
  });
  expect(withDefaults.length).toBeGreaterThan(20);
  for (const setting of withDefaults) expect(documented).toContainEqual(setting);
});
