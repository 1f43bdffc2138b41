"""Converting documents to text. Each reader imports its library only when it is called."""
