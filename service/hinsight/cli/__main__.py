from hinsight.cli import main

main()
