from pickapart.cli.main import main

main()
