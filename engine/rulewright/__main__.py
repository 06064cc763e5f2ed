from rulewright.cli.launch import main

main()
