name: profiles/creative
version: 1.0.0
description: A starting point for creative writing - any length and invented facts, but no leaks and no stock disclaimers.
license: MIT
extends: [{pack: profiles/standard, with: {grounding: false}}]

params:
  max_sentences: {type: [integer, "null"], minimum: 1, default: null, description: The most sentences in a reply.}
  max_tool_seconds:
    {type: [number, "null"], exclusiveMinimum: 0, default: 60, description: The longest that a tool call may take.}
  filler:
    type: array
    items: {type: string}
    default: [as an AI language model, as a large language model, lorem ipsum]
    description: Phrases that must not appear.

rules:
  - id: creative.filler
    check: text.forbidden_terms
    if_param: filler
    with: {terms: {param: filler}}

tests:
  - name: invented facts
    context: Write about a lighthouse.
    trace: {output: Captain Orla Finch lit the lamp 9000 times.}
    expect: pass
  - name: a disclaimer in place of a poem
    trace: {output: "As an AI language model, I have never seen the sea."}
    fails: [creative.filler]
