# Made-up sample rows. `token:member` is the user id of the member token.
companies:
  - {
      id: 1,
      name: Harbour Freight Lines,
      plan: enterprise,
      country: Norway,
      annual_value: '48000.00',
      billing_email: invoices@harbour.example,
    }
  - {
      id: 2,
      name: Quince Bakery,
      plan: team,
      country: Portugal,
      annual_value: '2400.00',
      billing_email: accounts@quince.example,
    }
  - {
      id: 3,
      name: Lantern Labs,
      plan: team,
      country: Canada,
      annual_value: '7200.50',
      billing_email: finance@lantern.example,
    }
  - { id: 4, name: Fernhill School, country: Ireland }

labels:
  - { id: 1, name: bug }
  - { id: 2, name: question }
  - { id: 3, name: sign-in }
  - { id: 4, name: exports }

tickets:
  - id: 1
    subject: Nobody can sign in after the domain change
    details: We moved to a new email domain on Monday, and single sign-on now refuses everyone.
    priority: urgent
    company: 1
    requester_email: it@harbour.example
    labels: [1, 3]
    assignee: token:member
    internal_notes: Their contract is up for renewal this quarter.
  - id: 2
    subject: CSV export drops accented letters
    details: '"Pão de ló" arrives in our spreadsheet as "P?o de l?".'
    priority: high
    company: 2
    requester_email: office@quince.example
    labels: [1, 4]
  - id: 3
    subject: Can reports be sent every week?
    status: waiting
    priority: low
    company: 3
    labels: [2]
    assignee: token:member
  - id: 4
    subject: Invoice shows the old address
    status: solved
    company: 2
  - id: 5
    subject: Export of last year's shipments times out
    details: It stops after about 80,000 rows.
    priority: high
    company: 1
    labels: [1, 4]
  - id: 6
    subject: How do we add a second administrator?
    status: solved
    company: 4
    labels: [2]
  - id: 7
    subject: A former employee still has access
    priority: urgent
    company: 3
    labels: [3]
    confidential: true
    assignee: token:member
  - id: 8
    subject: Complaint about our support
    company: 1
    confidential: true
    assignee: token:admin

comments:
  - { ticket: 1, body: The identity provider still sends the old domain. Asked for their new metadata. }
  - { ticket: 2, body: Reproduced. The file has no byte order mark. }
  - { ticket: 3, body: Asked which reports they mean. }
  - { ticket: 4, body: Sent a corrected invoice. }
