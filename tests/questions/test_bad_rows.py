import pytest

HEADER = "question,A,B,C,answer\n"
GOOD = "".join(f"Good {i}?,x,y,z,B\n" for i in range(6))
BAD = [",x,y,z,A", "Gap?,x,,z,A", "Same?,x,x,x,A", "Range?,x,y,z,E", "Empty?,x,y,z,"]


def test_bad_rows_are_left_out_counted_and_listed(read, caplog):
    loaded = read(HEADER + "\n".join(BAD) + "\n" + GOOD, bad_rows="skip")
    assert [(q.text, q.answer) for q in loaded] == [(f"Good {i}?", 1) for i in range(6)]
    assert "left out 5 bad row(s) of 11, at row 2, 3, 4, 5, 6." in caplog.text
    assert "Row 5: the answer 'E' is not one of A, B, C." in caplog.text


@pytest.mark.parametrize("row", BAD)
def test_a_refusal_names_the_key(refusal, row):
    message = refusal(f"{HEADER}{GOOD}{row}\n")
    assert "row 8" in message and "`bad_rows: skip`" in message


def test_a_row_whose_two_answers_differ_is_bad(read):
    content = "question,A,B,answer,answer_index\n1?,x,y,A,0\n2?,x,y,B,0\n3?,x,y,B,1\n"
    assert [question.text for question in read(content, bad_rows="skip")] == ["1?", "3?"]


def test_a_file_of_mostly_bad_rows_is_still_refused(refusal):
    assert "Most rows are bad" in refusal(HEADER + "\n".join(BAD) + "\n", bad_rows="skip")


def test_leaving_rows_out_does_not_decide_where_counting_starts(read, refusal):
    content = HEADER + "".join(f"Row {i}?,x,y,z,{n}\n" for i, n in enumerate("0121233"))
    assert "`answer_format` to index0 or index1" in refusal(content, bad_rows="skip")
    assert len(read(content, bad_rows="skip", answer_format="index1")) == 6
