from pty_claude._cli import main

main()
