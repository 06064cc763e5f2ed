"""Live conversations whose calls are decided one after another, and the approvals that they wait for.

`session.py` decides, `journal.py` holds the history, `store.py` shares it between processes, and `approvals.py` keeps
the calls that wait for a person. A decision, its reservation and the approval that it uses are one transaction. On
SQLite, `shared_commits.py` writes several of those to the disk at once.
"""
