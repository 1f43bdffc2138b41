"""What an intent opens. `opening` says which module serves each."""
