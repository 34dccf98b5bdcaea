from roleprobe.cli import main

main()
