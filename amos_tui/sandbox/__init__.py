"""Running a program so that it reaches only what it is given: bubblewrap on Linux, Seatbelt on macOS."""
