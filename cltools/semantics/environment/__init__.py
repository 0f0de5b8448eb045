"""What holds at one place in a program: the names in scope, and the pragmas in force."""
