"""Whether a reply that holds the accepted words gives them as its answer."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from roleprobe.grading.matching.vocabulary import (
    ALTERNATIVES,
    BELIEFS,
    CONCESSIONS,
    CONCLUSIONS,
    CONNECTIVES,
    KINDS,
    MODIFIERS,
    NEGATIONS,
    OTHER_PEOPLE,
    PERSONS,
    REJECTIONS,
    RELATIONS,
    TURNS,
)
from roleprobe.grading.matching.words import Word


@dataclass(frozen=True)
class Mention:
    words: tuple[Word, ...]
    """The whole reply, in which the accepted words run from `start` to `end`."""
    start: int
    end: int
    accepted: set[str]
    """The words of all accepted forms."""
    asked: list[str]

    def grade(self) -> bool | None:
        before, after = self._rest_of_clause()
        if before and before[-1].key in NEGATIONS:
            return False
        if any(word.key in NEGATIONS for word in before):
            return None
        if any(w.key in REJECTIONS for w in after[:3]) and REJECTIONS.isdisjoint(self.asked):
            return None
        if self._is_conceded(before, after):
            return None
        previous, following = self._neighbours()
        if previous and previous.key in MODIFIERS and previous.key not in self.accepted:
            # "Northern Ireland" is another place, and "northern France" may be France.
            is_joined = self.words[self.start].gap == "-"
            return False if previous.is_capital or is_joined else None
        if self._is_one_of_several() or self._echoes_the_question() or self._is_passed_over():
            return None
        if self._describes_another(before, following) or self._denies_the_question():
            return None
        return None if self._may_be_part_of_more(before, previous, following) else True

    def _is_conceded(self, before: list[Word], after: list[Word]) -> bool:
        """As "Nice" is in "though Nice is larger" and in "many say Nice"."""
        clause = {word.key for word in before + after}.difference(self.asked)
        is_hearsay = clause & OTHER_PEOPLE and clause & BELIEFS
        return bool(is_hearsay or CONCESSIONS.intersection(word.key for word in before))

    def _may_be_part_of_more(
        self, before: list[Word], previous: Word | None, following: Word | None
    ) -> bool:
        """A word beside it makes "sodium" "sodium chloride", but leaves "Quill" "Ada Quill"."""
        first = self.words[self.start]
        title = [word.key for word in before[-3:] if word.key not in self.accepted]
        if title[-1:] == ["of"] and title[0] in MODIFIERS and title[-2] in KINDS:
            return True
        if previous and previous.key in KINDS and not first.is_capital:
            return True
        has_spaces = any(word.gap for word in self.words[self.start + 1 : self.end])
        is_name = has_spaces or not PERSONS.isdisjoint(self.asked)
        if previous and self._is_new(previous) and not is_name:
            return True
        return bool(following and self._is_new(following) and (following.is_capital or not is_name))

    def _describes_another(self, before: list[Word], following: Word | None) -> bool:
        """As "Ada" does in "the son of Ada" and in "Ada's son"."""
        owned = before[-2] if len(before) > 1 and before[-1].key == "of" else following
        return bool(owned and owned.key in RELATIONS and self._is_new(owned))

    def _denies_the_question(self) -> bool:
        """As "No town has a mill" does."""
        return NEGATIONS.isdisjoint(self.asked) and any(
            {word.key for word in words if self._is_new(word)} in [{no} for no in NEGATIONS]
            and self._count_asked(words) > 1
            for words in self._clauses
        )

    @cached_property
    def _clauses(self) -> list[list[Word]]:
        return [list(words) for _, words in groupby(self.words, key=lambda word: word.clause)]

    def _rest_of_clause(self) -> tuple[list[Word], list[Word]]:
        first, last = self.words[self.start], self.words[self.end - 1]
        return (
            [word for word in self.words[: self.start] if word.clause == first.clause],
            [word for word in self.words[self.end :] if word.clause == last.clause],
        )

    def _neighbours(self) -> tuple[Word | None, Word | None]:
        """The words that touch it, and so may make it part of a longer name."""

        def touches(position: int) -> bool:
            return 0 < position < len(self.words) and self.words[position].gap in ("", " ", "-")

        return (
            self.words[self.start - 1] if touches(self.start) else None,
            self.words[self.end] if touches(self.end) else None,
        )

    def _is_one_of_several(self) -> bool:
        others = (*self.words[: self.start], *self.words[self.end :])
        if not any(map(self._is_foreign, others)):
            return False
        near = (*self.words[max(self.start - 1, 0) : self.start], *self.words[self.end :][:1])
        gaps = [word.gap for word in (self.words[self.start], *self.words[self.end :][:1])]
        if any(re.search(r"[/^+*]", gap) for gap in gaps) or any(
            word.key == "and" for word in near
        ):
            return True
        clauses, own = self._clauses, self.words[self.start].clause
        if any(word.key in ALTERNATIVES and abs(word.clause - own) <= 1 for word in others):
            return True
        rivals = [
            words
            for words in clauses
            if words[0].clause != own
            and len(words) <= 3
            and not re.search(r"[(:]", words[0].gap)
            and words[0].key not in NEGATIONS
            and any(map(self._is_new if len(words) > 1 else self._is_foreign, words))
        ]
        is_bare = (
            len(next(words for words in clauses if words[0].clause == own))
            <= self.end - self.start + 1
        )
        # "Lyon, France" is one place. "elm, oak" is two guesses.
        is_pair = len(clauses) == 2 and len(rivals) == 1 and len(rivals[0]) == 1
        is_place = clauses[-1][0].is_capital and clauses[-1][0].gap.strip() in (",", ".")
        return is_bare and (len(rivals) > 1 or (is_pair and not is_place))

    def _echoes_the_question(self) -> bool:
        """As "Djibouti" does in "The capital of Djibouti is Obock"."""
        keys = [word.key for word in self.words[self.start : self.end]]
        if not any(self.asked[i : i + len(keys)] == keys for i in range(len(self.asked))):
            return False
        before, after = self._rest_of_clause()
        if not ALTERNATIVES.isdisjoint(self.asked):
            return any(map(self._is_foreign, before)) and before[-1].key not in ("is", "was")
        return any(map(self._is_new, after))

    def _is_passed_over(self) -> bool:
        """As "Nice" is in "Nice has a port, so it is Lyon" and in "It is Lyon. Nice has a port"."""
        before, after = self._rest_of_clause()
        if not any(map(self._is_new, before + after)):
            return False
        own, asked = self.words[self.start].clause, self._count_asked(before + after)
        for words in self._clauses:
            # Every sentence opens with a capital, so there a name must stand alone, or be what
            # the question's words are said of.
            is_bare = all(word.is_capital for word in words)
            is_subject = self._count_asked(words[1:]) > 0 and not self._count_asked(words[:1])
            names = words if is_bare or is_subject else words[1:]
            if words[0].clause == own or not any(w.is_capital and self._is_new(w) for w in names):
                continue
            if words[0].clause < own:
                is_denied = any(word.key in NEGATIONS for word in words)
                is_sentence = is_bare and not words[0].clause and "." in self.words[len(words)].gap
                if is_sentence or (not is_denied and self._count_asked(words) >= asked):
                    return True
            elif words[0].key in CONCLUSIONS | TURNS or self._count_asked(words) > asked:
                return True
        return False

    def _count_asked(self, words: list[Word]) -> int:
        return sum(self._is_foreign(word) and word.key in self.asked for word in words)

    def _is_foreign(self, word: Word) -> bool:
        return not any(word.key in known for known in (self.accepted, CONNECTIVES, KINDS))

    def _is_new(self, word: Word) -> bool:
        return self._is_foreign(word) and word.key not in self.asked
