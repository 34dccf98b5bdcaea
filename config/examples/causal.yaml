# Pushes the model along each role's direction, on 100 held-out questions. See docs/causal.md.
causal:
  questions: 100
