import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { admin, type Outputs } from '../api.js';
import { count, counted, duration } from '../format.js';
import { Badge, type Tone } from '../ui/badge.js';
import { Loaded } from '../ui/states.js';

type Report = Outputs['health'];
type Reading = readonly [tone: Tone, state: string, detail: string];

const LATE_SECONDS = 10;

function postgresReading({ postgres: { up, version, inUse, waiting } }: Report): Reading {
  if (!up) return ['bad', 'Down', 'It does not answer, or every connection is busy.'];
  return [
    'good',
    'Up',
    `Version ${version}. This core has ${counted(inUse, 'statement')} running and ${count(waiting)} waiting.`,
  ];
}

const REDIS_READINGS: Record<Report['redis'], Reading> = {
  up: ['good', 'Up', 'It holds the rate limits and the audit queue.'],
  down: ['bad', 'Down', 'Gateways count limits alone and audit through the core.'],
  unused: ['plain', 'Not used', 'REDIS_URL is not set, so limits are kept in memory.'],
};

function backlogReading({ backlog }: Report): Reading {
  if (!backlog) return ['warn', 'Unknown', 'The queue is in Redis, which does not answer.'];
  const { entries, oldestAgeSeconds } = backlog;
  if (entries === 0) return ['good', 'Empty', 'No audit event is waiting to be stored.'];
  const detail = `${counted(entries, 'group')} of events waiting, the oldest for ${duration(oldestAgeSeconds * 1000)}.`;
  return oldestAgeSeconds > LATE_SECONDS ? ['warn', 'Behind', detail] : ['good', 'Draining', detail];
}

function serverReading({ status, url, tools }: Report['outsideServers'][number]): Reading {
  if (status === 'connected') return ['good', 'Connected', `${url}, ${counted(tools, 'tool')}`];
  return status === 'failed' ? ['bad', 'Failed', url] : ['warn', 'Connecting', url];
}

function Tile({ name, reading: [tone, state, detail] }: { name: string; reading: Reading }): ReactNode {
  return (
    <section className="card tile" aria-label={name}>
      <div className="row spread">
        <h2>{name}</h2>
        <Badge tone={tone}>{state}</Badge>
      </div>
      <p className="muted small">{detail}</p>
    </section>
  );
}

export function Health(): ReactNode {
  const query = useQuery(admin.health.queryOptions(undefined, { refetchInterval: 5000 }));
  return (
    <Loaded query={query}>
      {(report) => (
        <div className="tiles">
          <Tile name="PostgreSQL" reading={postgresReading(report)} />
          <Tile name="Redis" reading={REDIS_READINGS[report.redis]} />
          <Tile name="Audit backlog" reading={backlogReading(report)} />
          {report.outsideServers.map((server, index) => (
            <Tile key={index} name={`MCP server ${index + 1}`} reading={serverReading(server)} />
          ))}
          {report.outsideServers.length === 0 && (
            <Tile
              name="MCP servers"
              reading={['plain', 'None', 'Agents use the outside servers in MCP_CLIENT_SERVERS.']}
            />
          )}
        </div>
      )}
    </Loaded>
  );
}
