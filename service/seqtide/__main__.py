from seqtide.cli import main

main()
