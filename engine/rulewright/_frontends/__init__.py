"""Front ends that attach a pack to a running agent. Each is a thin caller of `Checker` and its sessions."""
