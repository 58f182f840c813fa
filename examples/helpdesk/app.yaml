# yaml-language-server: $schema=../../dist/app.schema.json
# A small helpdesk. Members are the support team, viewers may only read, and `billing` is a custom role.
name: helpdesk
version: 1.0.0
description: Support tickets, with their companies, comments and labels

auth:
  strategies:
    - type: emailAndPassword
  defaultRole: viewer
  roles:
    - name: billing
      description: Keeps the companies' plans and contracts, and sees no tickets

tables:
  - name: companies
    fields:
      - { name: name, type: single-line-text, required: true, unique: true }
      - { name: plan, type: single-select, options: [free, team, enterprise], default: free }
      - { name: country, type: single-line-text }
      - { name: annual_value, type: currency, currency: EUR, precision: 2 }
      - { name: billing_email, type: email }
    permissions:
      read: authenticated
      create: [billing]
      update: [billing]
      delete: [admin]
      fields:
        - { field: annual_value, read: [billing, member] }
    aiAccess:
      description: The companies that we support.
      operations: [read, list, update]
      # A frontend can show billing_email. No AI client sees it, whatever its role.
      fieldExposure: whitelist
      whitelistFields: [name, plan, country, annual_value, tickets]
      # An AI client's change of plan waits for somebody else in billing.
      approval:
        - { operations: [update], when: new.plan is distinct from old.plan, by: [billing] }

  - name: tickets
    fields:
      - { name: subject, type: single-line-text, required: true }
      - { name: details, type: long-text }
      - { name: status, type: single-select, options: [open, waiting, solved], default: open, indexed: true }
      - { name: priority, type: single-select, options: [low, normal, high, urgent], default: normal }
      - { name: due_on, type: date }
      - { name: company, type: relationship, relatedTable: companies, reciprocalField: tickets, onDelete: restrict }
      - { name: labels, type: relationship, relatedTable: labels, relationType: many-to-many }
      - { name: requester_email, type: email }
      - { name: assignee, type: user }
      - { name: confidential, type: checkbox, required: true, default: false }
      - { name: internal_notes, type: long-text }
    permissions:
      read: [member, viewer]
      create: [member]
      update: [member]
      delete: [admin]
      fields:
        - { field: internal_notes, read: [member] }
    # A confidential ticket exists only for its assignee, and for admins.
    rowLevelPermissions:
      read:
        when:
          logic: or
          conditions:
            - { field: confidential, operator: eq, value: false }
            - { field: assignee, operator: eq, value: $currentUser.id }
      # Any assignee will do, so that a confidential ticket can be handed to a colleague.
      write:
        when: { field: assignee, operator: neq, value: '' }
    aiAccess:
      description: Requests for help. Solve one by setting its status.
      limits:
        - { operations: [delete], rows: 20, per: 1h }

  - name: comments
    fields:
      - name: ticket
        type: relationship
        relatedTable: tickets
        required: true
        reciprocalField: comments
        onDelete: cascade
      - { name: body, type: long-text, required: true }
      - { name: author, type: created-by }
    permissions:
      read: [member]
      create: [member]
      update: [admin]
      delete: [admin]
    rowLevelPermissions: { follow: ticket }
    aiAccess:
      description: The team's discussion of a ticket.
      operations: [read, list, create]

  - name: labels
    fields:
      - { name: name, type: single-line-text, required: true, unique: true }
    permissions:
      read: [member, viewer]
      create: [member]
      update: [member]
      delete: [admin]
    aiAccess:
      operations: [list, create]

automations:
  # Record and logic steps only, so it is one transaction: no ticket is solved without its comment.
  - name: solve-ticket
    description: Mark a ticket as solved and note how.
    aiAccess: true
    trigger:
      type: manual
      requiredRole: member
      inputSchema:
        type: object
        properties:
          ticket: { type: string, description: The ticket's id }
          resolution: { type: string, minLength: 1, description: What fixed it }
        required: [ticket, resolution]
    actions:
      - name: solve
        type: record
        operator: update
        props:
          table: tickets
          data: { status: solved }
          filter:
            conditions:
              - { field: id, operator: equals, value: '{{trigger.data.ticket}}' }
              - { field: status, operator: notEquals, value: solved }
      - name: wasOpen
        type: filter
        operator: continue
        props:
          condition: { conditions: [{ field: '{{solve.record}}', operator: isNotNull }] }
          message: There is no unsolved ticket {{trigger.data.ticket}}.
      - name: note
        type: record
        operator: create
        props:
          table: comments
          data: { ticket: '{{solve.record.id}}', body: 'Solved: {{trigger.data.resolution}}' }
      - { name: done, type: automation, operator: return, props: { data: { ticket: '{{solve.record}}' } } }

  # Needs SMTP_URL and SMTP_FROM. Without them it fails and changes nothing.
  - name: reply-to-requester
    description: Email the person who opened a ticket, keep the text as a comment, and wait for their answer.
    aiAccess: true
    trigger:
      type: manual
      requiredRole: member
      inputSchema:
        type: object
        properties:
          ticket: { type: string, description: The ticket's id }
          message: { type: string, minLength: 1, description: The text of the email }
        required: [ticket, message]
    actions:
      - { name: ticket, type: record, operator: read, props: { table: tickets, id: '{{trigger.data.ticket}}' } }
      - name: hasRequester
        type: filter
        operator: continue
        props:
          condition: { conditions: [{ field: '{{ticket.record.requester_email}}', operator: isNotEmpty }] }
          message: Ticket {{trigger.data.ticket}} does not exist or has no requester_email.
      - name: send
        type: email
        operator: send
        props:
          to: '{{ticket.record.requester_email}}'
          subject: 'Re: {{ticket.record.subject}} [#{{ticket.record.id}}]'
          body: '{{trigger.data.message}}'
      - name: note
        type: record
        operator: create
        props:
          table: comments
          data: { ticket: '{{ticket.record.id}}', body: 'Emailed the requester: {{trigger.data.message}}' }
      - name: wait
        type: record
        operator: update
        props: { table: tickets, id: '{{ticket.record.id}}', data: { status: waiting } }

actions:
  - name: page-on-call
    variables: { summary: '', severity: high }
    action:
      type: webhook
      operator: send
      props:
        url: $env.ON_CALL_URL
        secret: $env.ON_CALL_SECRET
        event: helpdesk.page
        data: { summary: $summary, severity: $severity }
    aiAccess:
      description: Wake the engineer on call. Only for outages.
      whitelistFields: [summary]

# Needed only to run page-on-call.
env:
  - { key: ON_CALL_URL, description: The paging service's webhook }
  - { key: ON_CALL_SECRET, description: Signs each page }

# `postern test examples/helpdesk/app.yaml` runs these. A server ignores them.
tests:
  seed: seed.yaml
  callers:
    assignee: { role: member, id: 'token:member' }
    colleague: { role: member }
    visitor: { role: viewer }
    accountant: { role: billing }
  cases:
    - name: A confidential ticket exists only for its assignee
      steps:
        - { as: assignee, list: tickets, expect: { ids: [1, 2, 3, 4, 5, 6, 7] } }
        - { as: colleague, list: tickets, expect: { ids: [1, 2, 3, 4, 5, 6] } }
        - { as: colleague, update: tickets, id: 7, data: { confidential: false }, expect: not_found }
    - name: A viewer sees no internal notes
      as: visitor
      read: tickets
      id: 1
      expect: { absent: [internal_notes] }
    - name: Billing sees no tickets
      as: accountant
      list: tickets
      expect: forbidden
    - name: A billing address is for frontends, and never for AI clients
      as: accountant
      steps:
        - { via: api, read: companies, id: 2, expect: { values: { billing_email: accounts@quince.example } } }
        - { via: mcp, read: companies, id: 2, expect: { absent: [billing_email] } }
    - name: A change of plan by an AI client waits for approval
      as: accountant
      steps:
        - { via: mcp, update: companies, id: 2, data: { plan: free }, expect: approval_pending }
        - { via: mcp, update: companies, id: 2, data: { country: Norway }, expect: allowed }
        - { via: api, update: companies, id: 2, data: { plan: free }, expect: allowed }
    - name: A ticket is solved only once
      as: colleague
      via: mcp
      steps:
        - automation: solve-ticket
          input: { ticket: '2', resolution: Added a byte order mark }
          expect: { values: { ticket: { status: solved } } }
        - automation: solve-ticket
          input: { ticket: '2', resolution: Again }
          expect: { outcome: stopped, message: no unsolved ticket }
