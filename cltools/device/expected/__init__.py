"""What a launch is given, and what each of its outputs must then hold."""
