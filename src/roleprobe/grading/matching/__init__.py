"""How a reply is compared with one accepted answer: True, False, or None where unclear."""
