from workflows_app.cli.main import main

main()
