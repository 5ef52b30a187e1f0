from crucible.cli.main import main

main()
