from mirepoix_cli.main import main

main()
