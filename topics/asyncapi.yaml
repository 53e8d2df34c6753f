# Written by `make generate`. Do not edit.
asyncapi: 3.1.0
info:
  title: seqtide
  version: 0.2.0
  description: The addresses are the defaults; --name and --input-topic change them.
defaultContentType: application/json
servers:
  local:
    host: 127.0.0.1:9092
    protocol: kafka
channels:
  transactions:
    address: seqtide.transactions
    description: Events, with any key and on any partition. A repeated event that carries its time changes nothing.
    messages:
      event:
        payload:
          $ref: ./schemas/event.json
        examples:
        - payload:
            customer: c42
            time: '2026-03-01T10:15:00Z'
            items:
            - tea
            - milk
    bindings:
      kafka:
        partitions: 6
        topicConfiguration:
          cleanup.policy:
          - delete
          retention.ms: 604800000
        bindingVersion: 0.5.0
  patterns:
    address: seqtide.patterns
    description: A tick for each segment and query. Keep the first for each generation, segment, name and end.
    messages:
      tick:
        payload:
          $ref: ./schemas/tick.json
        examples:
        - payload:
            version: 1
            start: '2026-03-01T09:20:00Z'
            end: '2026-03-01T10:20:00Z'
            customers: 2
            transactions: 4
            complete: true
            patterns:
            - steps:
              - - tea
              - - honey
              support: 2
              id: 18b52821afcf426d
              rank: 1
              funnel:
              - 2
              - 2
              share: 1.0
              confidence: 1.0
              lift: 1.0
              new: true
              observed: 2
              expected: 0.8
            left: []
            note: The data ends early, at 2026-03-01T10:18:00Z, so the last window is only partly filled.
            late: 0
            expired: 0
            query:
              top: 20
              max_length: 5
              min_length: 2
              min_support: 2
              exclude: []
              budget: 4000
            offsets:
            - partition: 0
              first: 0
              next: 5
        bindings:
          kafka:
            key:
              type: string
              description: The segment, if the tick has one.
            bindingVersion: 0.5.0
    bindings:
      kafka:
        partitions: 1
        topicConfiguration:
          cleanup.policy:
          - delete
          retention.ms: 2592000000
        bindingVersion: 0.5.0
  deadLetters:
    address: seqtide.dead-letters
    description: Input records that count in no tick. The headers say which record, and why.
    messages:
      deadLetter:
        headers:
          $ref: ./schemas/dead-letter-headers.json
        examples:
        - headers:
            topic: seqtide.transactions
            partition: '0'
            offset: '4'
            reason: bad_time
            message: the time 'teatime' is not a valid ISO 8601 time or epoch number; set --time-format
        contentType: application/octet-stream
    bindings:
      kafka:
        partitions: 1
        topicConfiguration:
          cleanup.policy:
          - delete
          retention.ms: 604800000
        bindingVersion: 0.5.0
  reconciliations:
    address: seqtide.reconciliations
    description: A report on each tick that `seqtide reconcile` checks.
    messages:
      report:
        payload:
          $ref: ./schemas/report.json
        examples:
        - payload:
            version: 1
            outcome: match
            checked_at: '2026-03-01T10:21:00Z'
            end: '2026-03-01T10:20:00Z'
            differences:
              customers:
                published: 2
                counted: 2
              transactions:
                published: 4
                counted: 4
              missing: []
              extra: []
              miscounted: []
              misstated: []
              in_order: true
              threshold: 2
    bindings:
      kafka:
        partitions: 1
        topicConfiguration:
          cleanup.policy:
          - delete
          retention.ms: 2592000000
        bindingVersion: 0.5.0
operations:
  transactions:
    action: receive
    channel:
      $ref: '#/channels/transactions'
  patterns:
    action: send
    channel:
      $ref: '#/channels/patterns'
  deadLetters:
    action: send
    channel:
      $ref: '#/channels/deadLetters'
  reconciliations:
    action: send
    channel:
      $ref: '#/channels/reconciliations'
