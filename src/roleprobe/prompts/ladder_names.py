"""The names of the ladder's roles. Later stages need them without the prompts."""

REWORDED = "reworded_verifier"
AT_CANDIDATE = "verifier_at_candidate"
FORCED_ANSWER = "forced_answer"
OWN_ANSWER = "own_answer"
LADDER_ROLES = (REWORDED, AT_CANDIDATE, FORCED_ANSWER, OWN_ANSWER)
QUESTION_ONLY = "question_only"
"""No role of its own: the generator's rows and labels, read before it has seen the options."""
LADDER_NAMES = (*LADDER_ROLES, QUESTION_ONLY)
