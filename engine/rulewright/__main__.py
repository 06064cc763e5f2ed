from rulewright.cli.main import main

main(prog_name="rulewright")
