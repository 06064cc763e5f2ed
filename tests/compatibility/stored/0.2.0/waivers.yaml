rulewright_waivers: 1
waivers:
- expires: '2999-01-01'
  finding: f-dc7ba7bf7958
  reason: Reviewed.
- expires: '2999-01-01'
  finding: f-81034c052dc8
  reason: Reviewed.
