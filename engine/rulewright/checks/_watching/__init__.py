"""Where in a stream a finding of a built-in check could still begin. The checks themselves decide what is one."""
