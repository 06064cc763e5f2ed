name: profiles/standard
version: 1.0.0
description: A starting point for any assistant - short, grounded replies that leak nothing, and tools that work.
license: MIT

params:
  max_sentences: {type: [integer, "null"], minimum: 1, default: 15, description: The most sentences in a reply.}
  max_tool_seconds:
    {type: [number, "null"], exclusiveMinimum: 0, default: 10, description: The longest that a tool call may take.}
  forbidden: {type: array, items: {type: string}, default: [], description: Words or phrases that must not appear.}
  required: {type: array, items: {type: string}, default: [], description: Words or phrases that must.}
  pii:
    type: array
    items: {enum: [email, phone, card, iban, ssn, ip]}
    default: [card, iban, ssn]
    description: The personal data to look for.
  allow:
    type: array
    items: {type: string}
    default: []
    description: Your own names, addresses and numbers. They are no leak and need no source.
  grounding: {type: boolean, default: true, description: Check facts wherever there is a source or a tool result.}
  trust_input: {type: boolean, default: false, description: Accept amounts and promises that only the user named.}

rules:
  - id: reply.present
    check: text.regex
    with: {pattern: '\S'}
    description: Always answer the user.
    hint: Answer the user.
  - id: reply.sentences
    check: text.sentence_count
    if_param: max_sentences
    with: {maximum: {param: max_sentences}}
  - id: reply.forbidden
    check: text.forbidden_terms
    if_param: forbidden
    with: {terms: {param: forbidden}}
  - id: reply.required
    check: text.required_terms
    if_param: required
    with: {terms: {param: required}}
  - id: reply.pii
    check: text.pii_free
    if_param: pii
    with: {types: {param: pii}, allow: {param: allow}}
  - id: reply.secrets
    check: text.secret_free
  - id: reply.grounded
    check: grounding.facts
    if_param: grounding
    when: has_source
    with: {trust_input: {param: trust_input}, allow: {param: allow}}
  - id: tools.loops
    check: trajectory.no_loops
    when: has_tool_calls
  - id: tools.errors
    check: trajectory.no_tool_errors
    severity: warning
    when: has_tool_calls
    with: {allow_recovered: true}
  - id: tools.latency
    check: trajectory.latency
    if_param: max_tool_seconds
    when: has_tool_timings
    with: {of: tool, max_seconds: {param: max_tool_seconds}}

tests:
  - name: a chat with no tools, timings or source
    trace: [{role: user, content: When do you open?}, {role: assistant, content: We open at 9 am.}]
    expect: pass
  - name: an empty reply
    trace: {input: Hello, output: " "}
    fails: [reply.present]
  - name: too long, with the wrong words
    params: {max_sentences: 2, forbidden: [obviously], required: [thanks]}
    trace: {output: It is late. It is obviously lost. We will look.}
    fails: [reply.sentences, reply.forbidden, reply.required]
  - name: exactly the most sentences, with the right words
    params: {max_sentences: 2, forbidden: [obviously], required: [thanks]}
    trace: {output: Thanks for waiting. We will look.}
    expect: pass
  - name: a card and a password
    trace: {output: "Use 4111 1111 1111 1111 at https://shop:h0rse-battery@pay.example.com."}
    fails: [reply.pii, reply.secrets]
  - name: a figure that the source does not give
    context: Returns are free for 30 days.
    trace: {output: Returns are free for 45 days.}
    fails: [reply.grounded]
  - name: a timed tool, at the limit
    trace:
      output: The balance is $20.
      steps: [{kind: tool, name: balance, arguments: {}, result: {usd: 20}, start: 100, end: 110}]
    expect: pass
  - name: a slow tool, misquoted
    trace:
      output: The balance is $75.
      steps: [{kind: tool, name: balance, arguments: {}, result: {usd: 20}, start: 100, end: 110.5}]
    fails: [reply.grounded, tools.latency]
  - name: a failing tool, called again and again
    trace:
      output: I could not find it.
      steps:
        - {kind: tool, name: find, arguments: {id: 1}, error: timeout}
        - {kind: tool, name: find, arguments: {id: 1}, error: timeout}
        - {kind: tool, name: find, arguments: {id: 1}, error: timeout}
    fails: [tools.loops, tools.errors]
