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

  - name: tickets
    fields:
      - { name: subject, type: single-line-text, required: true }
      - { name: details, type: long-text }
      - { name: status, type: single-select, options: [open, waiting, solved], default: open, indexed: true }
      - { name: priority, type: single-select, options: [low, normal, high, urgent], default: normal }
      - { name: due_on, type: date }
      - { name: company, type: relationship, relatedTable: companies, reciprocalField: tickets, onDelete: restrict }
      - { name: labels, type: relationship, relatedTable: labels, relationType: many-to-many }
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
    aiAccess:
      description: Requests for help. Solve one by setting its status.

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
    aiAccess:
      description: The team's discussion. Every member can read it, also where the ticket is confidential.
      operations: [read, list, create]

  - name: labels
    fields:
      - { name: name, type: single-line-text, required: true, unique: true }
    permissions:
      inherit: tickets
      fields: []
    aiAccess:
      operations: [list, create]
