from spanscope.cli import main

main()
