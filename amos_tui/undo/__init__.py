"""Recording what each step changes in the workspace, and putting it back."""
