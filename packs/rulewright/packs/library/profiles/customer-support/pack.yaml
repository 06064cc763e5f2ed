name: profiles/customer-support
version: 1.0.0
description: A starting point for a support desk - brief, courteous replies with no unfilled template.
license: MIT
extends: [profiles/standard]

params:
  max_sentences: {type: [integer, "null"], minimum: 1, default: 10, description: The most sentences in a reply.}
  max_tool_seconds:
    {type: [number, "null"], exclusiveMinimum: 0, default: 5, description: The longest that a tool call may take.}
  discourteous:
    type: array
    items: {type: string}
    default: [calm down, not my problem, not our problem, your own fault, as I already said, read the manual]
    description: Phrases that must not appear.

rules:
  - id: support.courtesy
    check: text.forbidden_terms
    if_param: discourteous
    with: {terms: {param: discourteous}}
  - id: support.placeholders
    check: text.regex
    description: Never leave a placeholder such as [Customer Name] in a reply.
    hint: Fill it in, or leave it out.
    with:
      present: false
      pattern: (?i)\{\{\s*[\w.]+\s*\}\}|\[(?:insert [^\]]+|(?:your|customer|agent|company)(?:['’]s)?[ _]name)\]

tests:
  - name: a helpful reply
    trace: {input: My kettle broke., output: I am sorry about that. We will send a new one.}
    expect: pass
  - name: a rude one
    trace: {output: Calm down. That is not our problem.}
    fails: [support.courtesy]
  - name: an unfilled template
    trace: {output: "Dear [Customer Name], it is on its way."}
    fails: [support.placeholders]
