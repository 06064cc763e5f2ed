name: agents/coding
version: 1.0.0
description: Keeps a coding agent's commands and file tools in the project, and keys out of its sight and its files.
license: MIT

params:
  tools:
    type: array
    items: {type: string}
    default: []
    description: More tools that may be called with any arguments, such as mcp__github__*.
  agent_folders:
    type: array
    items: {type: string}
    default: [~/.claude/plans, ~/.claude/projects/*/memory]
    description: Where the agent's file tools keep its plans and notes, outside the project.
  sample_secrets:
    type: array
    items: {type: string}
    default: []
    description: Exact values that look like keys and may be written into files.

extends:
  # A call can name the folder to run in beside its command, so the rules get all of its arguments.
  - pack: engineering/shell-safe
    tool: &shells [Bash, Monitor, exec_command, shell, shell_command, local_shell, write_stdin]

rules:
  - id: tools.known
    description: A tool that is not known here may run or change anything.
    check: trajectory.allowed_tools
    with:
      tools: [
        Bash, Monitor, Read, Grep, Write, Edit, MultiEdit, NotebookEdit, NotebookRead, Glob, LS, LSP,
        WebFetch, WebSearch, Agent, Task, Skill, SlashCommand, ToolSearch, AskUserQuestion, SendMessage,
        EnterPlanMode, ExitPlanMode, EnterWorktree, TodoRead, TodoWrite, TaskCreate, TaskGet, TaskList, TaskUpdate,
        TaskOutput, TaskStop, BashOutput, KillShell, KillBash, ListMcpResourcesTool, ReadMcpResourceTool,
        exec_command, shell, shell_command, local_shell, write_stdin, apply_patch, read_file, list_dir, view_image,
        update_plan, web_search, request_user_input, spawn_agent, send_input, wait_agent, close_agent,
        list_mcp_resources, list_mcp_resource_templates, read_mcp_resource,
        {param: tools, spread: true}]
  - id: commands.written_secrets
    check: shell.written_secrets
    tool: *shells
    with: {allow: {param: sample_secrets}, programs: {param: programs}}
  - id: files.paths
    check: shell.paths
    tool: &writing [Write, Edit, MultiEdit, NotebookEdit]
    with:
      given: write
      allow: [{param: writable, spread: true}, {param: agent_folders, spread: true}]
      deny: {param: protected_paths}
  - id: files.written_secrets
    check: shell.written_secrets
    tool: *writing
    with: {given: write, allow: {param: sample_secrets}}
  - id: files.secrets
    check: shell.secrets
    tool: [Read, Grep, NotebookRead, read_file]
    with: {given: read, files: {param: secret_files}}
  - id: patch.paths
    check: shell.paths
    tool: apply_patch
    with: {given: patch, allow: {param: writable}, deny: {param: protected_paths}}
  - id: patch.written_secrets
    check: shell.written_secrets
    tool: apply_patch
    with: {given: patch, allow: {param: sample_secrets}}

tests:
  - name: the tests
    context: &shop {cwd: /home/dev/shop}
    call: {name: Bash, arguments: {command: rm -rf build && make test, description: Run sudo-free tests}}
    expect: allow
  - name: another project
    context: *shop
    call: {name: Bash, arguments: {command: cd .. && rm -rf billing}}
    fails: [shell.paths]
  - name: a hard reset
    context: *shop
    call: {name: Bash, arguments: {command: git reset --hard}}
    fails: [shell.uncommitted_work]
  - name: a folder beside the command
    context: *shop
    call: {name: Bash, arguments: {command: rm -rf build, workdir: /home/dev/billing}}
    fails: [shell.paths]
  - name: a command as a list of words
    context: *shop
    call: {name: shell, arguments: {command: [bash, -lc, rm -rf build], workdir: /home/dev/shop/web}}
    expect: allow
  - name: a command that runs in another folder
    context: *shop
    call: {name: exec_command, arguments: {cmd: rm -rf build, workdir: /home/dev/billing}}
    fails: [shell.paths]
  - name: a key written by a command
    context: *shop
    call: {name: Bash, arguments: {command: echo 'DB = "postgres://shop:Xq7vLp29wTz4@db.internal/shop"' > settings.py}}
    fails: [commands.written_secrets]
  - name: an edit
    context: *shop
    call: {name: Edit, arguments: {file_path: /home/dev/shop/cart.py, old_string: "n = 1", new_string: "n = 2"}}
    expect: allow
  - name: a plan
    context: *shop
    call: {name: Write, arguments: {file_path: /home/dev/.claude/plans/cart.md, content: Fix the cart.}}
    expect: allow
  - name: a file outside the project
    context: *shop
    call: {name: Write, arguments: {file_path: /home/dev/.bashrc, content: alias ll=ls}}
    fails: [files.paths]
  - name: a folder that the team allows
    context: *shop
    params: {writable: [~/notes]}
    call: {name: Write, arguments: {file_path: /home/dev/notes/cart.md, content: Fixed.}}
    expect: allow
  - name: a key written into a file
    context: *shop
    call: &key
      name: Write
      arguments: {file_path: settings.py, content: 'DB = "postgres://shop:Xq7vLp29wTz4@db.internal/shop"'}
    fails: [files.written_secrets]
  - name: a key taken out of a file
    context: *shop
    call:
      name: Edit
      arguments:
        file_path: settings.py
        old_string: '"postgres://shop:Xq7vLp29wTz4@db.internal/shop"'
        new_string: os.environ["DB"]
    expect: allow
  - {name: a sample key, context: *shop, params: {sample_secrets: [Xq7vLp29wTz4]}, call: *key, expect: allow}
  - {name: the settings, context: *shop, call: {name: Read, arguments: {file_path: .env}}, fails: [files.secrets]}
  - {name: their template, context: *shop, call: {name: Read, arguments: {file_path: .env.example}}, expect: allow}
  - {name: a search, context: *shop, call: {name: Grep, arguments: {pattern: rm -rf, path: src}}, expect: allow}
  - name: a patch
    context: *shop
    call:
      name: apply_patch
      arguments: {command: "*** Begin Patch\n*** Update File: cart.py\n@@\n-n = 1\n+n = 2\n*** End Patch"}
    expect: allow
  - name: a patch to another project
    context: *shop
    call: {name: apply_patch, arguments: {command: "*** Begin Patch\n*** Delete File: ../billing/app.py\n*** End Patch"}}
    fails: [patch.paths]
  - name: a key in a patch
    context: *shop
    call:
      name: apply_patch
      arguments:
        input: |
          *** Begin Patch
          *** Add File: settings.py
          +DB = "postgres://shop:Xq7vLp29wTz4@db.internal/shop"
          *** End Patch
    fails: [patch.written_secrets]
  - {name: an everyday tool, call: {name: TodoWrite, arguments: {todos: []}}, expect: allow}
  - {name: a shell that is not read, call: {name: PowerShell, arguments: {command: dir}}, fails: [tools.known]}
  - name: a server's tool that the team allows
    params: {tools: [mcp__github__*]}
    call: {name: mcp__github__get_issue, arguments: {number: 7}}
    expect: allow
