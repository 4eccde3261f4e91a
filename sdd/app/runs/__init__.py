"""`sdd run`: one plan or a queue of them, on either engine."""
