version: 1
name: Review
description: Review uncommitted work, or the branch against the base named in input.
command: review
argument-hint: "[BASE]"
steps:
  - name: Collect the changes
    gather: changes
    with: "{{input}}"

  - name: Look for problems
    read-only: true
    fields: [summary, findings]
    agent: |
      Review {{scope}}. Read the code around a change before you judge it.
      Look for wrong behaviour, lost data, security holes, unhandled failures and missing tests.
      Report only what you have confirmed and the author would want to fix: no praise, no style.
      The summary is two sentences at most. Having no findings is a good answer.

      {{diff}}
    report: "{{summary}}\n\n{{findings}}"

  - name: Choose what to fix
    when: findings
    ask: Fix or dismiss each finding.
    fields: [findings]
    then: |
      The user chose these points of the review to be fixed. Fix them, and only them.

      {{chosen}}
