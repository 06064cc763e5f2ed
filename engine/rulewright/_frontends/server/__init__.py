"""`rulewright serve`: packs over HTTP, for agents in any language and for LiteLLM.

A request passes `gatekeeper.py`, which asks `access.py` who may send it, and reaches a route in `app.py`. The route
reads one of the `bodies.py` and hands it to `service.py`, which calls the `Checker` of one of the `policies.py`, or one
of its sessions. `guardrail.py` does the same in LiteLLM's terms. Whatever goes wrong leaves as one of `problems.py`,
and never as a decision.
"""
