from gravimeter.commands.main import main

main()
