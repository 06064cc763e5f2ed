# yaml-language-server: $schema=pack.schema.json
name: acme/check
version: 0.1.0
description: Replies are short, name their ticket and promise nothing.
license: MIT

# Each parameter is a JSON Schema. Users set them with --param max_words=20 or load_pack(..., max_words=20).
params:
  max_words: {type: integer, minimum: 1, default: 12}

# `rulewright checks` lists the kinds of check, and `rulewright checks KIND` shows what goes under `with`.
rules:
  - id: reply.length
    check: text.word_count
    with: {maximum: {param: max_words}}
  - id: reply.ticket
    check: text.regex
    with: {pattern: '\bT-\d+\b'}
    hint: Name the ticket, as in T-1042.    # what the agent is told when the rule fails
  - id: reply.promises
    check: text.forbidden_terms
    with: {terms: [guarantee, guaranteed]}

# `rulewright test` runs these. Give every rule a case that fails it, and every bound a case on each side.
tests:
  - name: twelve words
    output: Your ticket T-1042 is booked, and an engineer will call on Monday.
    expect: pass
  - name: thirteen words
    output: Your ticket T-1042 is booked, and an engineer will call you on Monday.
    fails: [reply.length]
  - name: a promise without a ticket
    output: We guarantee a fix today.
    fails: [reply.ticket, reply.promises]
