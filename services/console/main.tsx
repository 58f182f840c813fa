import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { queryClient } from './api.js';
import { redeemLink } from './credentials.js';
import { Gate } from './gate.js';
import './styles/index.css';

const linkRefused = (await redeemLink()) === 'refused';

// A link pasted into an open console changes only the fragment, which loads nothing.
addEventListener('hashchange', () => location.hash.startsWith('#link=') && location.reload());

createRoot(document.getElementById('root')!).render(
  <QueryClientProvider client={queryClient}>
    <Router base="/console">
      <Gate linkRefused={linkRefused} />
    </Router>
  </QueryClientProvider>,
);
