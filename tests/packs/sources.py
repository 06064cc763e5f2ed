"""Small packs, written to disk as an author would."""

import textwrap

HEAD = "name: acme/desk\nversion: 1.0.0\n"
RULES = """
rules:
  - id: short
    check: text.word_count
    with: {maximum: 3}
"""
TESTS = """
tests:
  - {output: one two three, expect: pass}
  - {output: one two three four, fails: [short]}
"""
SIMPLE = HEAD + RULES + TESTS


def write_pack(folder, source=SIMPLE, files=()):
    for name, text in {"pack.yaml": source, **dict(files)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")
    return folder


def publish(cli, folder, namespace="acme"):
    """Build `folder` signed with a trusted key, and return the archive's path."""
    key = folder.parent / f"{namespace}.pem"
    if not key.exists():
        cli("key", "new", "--out", key)
        cli("trust", "add", namespace, key.with_suffix(".pub"))
    done = cli("build", folder, "--key", key, "--out", folder.parent / "dist")
    assert done.code == 0, done.err
    return folder.parent / done.out.strip()
