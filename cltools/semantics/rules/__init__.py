"""One file per rule: from what the typing pass noticed to findings that name the cause."""
