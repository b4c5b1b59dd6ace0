import json

import numpy as np
import pandas as pd
import pytest

from flexemble.runtime.encoding import Encoder, Schema
from flexemble.runtime.encoding.terms import MOST_CHARACTERS, Vocabulary, pieces_of, words_of
from flexemble.tables import infer_schema

FILLERS = ["the", "parcel", "came", "today", "with", "some", "tea", "and", "biscuits", "inside"]


def remarks(count=200):
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(FILLERS, 6)) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't BUY it!", ["don", "'", "t", "buy", "it", "!"]),
        ("Drama|War", ["drama", "|", "war"]),
        ("bed_and_breakfast", ["bed", "and", "breakfast"]),
        ("Très bon 👍", ["très", "bon", "👍"]),
        ("很好吃ok", ["很", "好", "吃", "ok"]),
        ("बहुत अच्छी किताब", ["बहुत", "अच्छी", "किताब"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert words_of(text) == words


def test_an_unknown_word_is_read_by_its_pieces_and_a_code_by_its_start():
    vocabulary = Vocabulary("c", ("delicious", "~deli", "~<sw1"), slots=8)
    assert vocabulary.find("delicious") == [1]
    assert vocabulary.find("deliciuos") == [2]
    assert vocabulary.find("SW1A") == [3]
    assert set(pieces_of("07123")) & set(pieces_of("44556")) == {"~=99999"}


def test_a_cell_is_read_up_to_its_limit_and_fills_no_more_than_its_slots():
    vocabulary = Vocabulary("c", ("a", "b", "c"), slots=2)
    assert vocabulary.find("c b a") == [3, 2]
    assert vocabulary.find(" " * (MOST_CHARACTERS - 1) + "a b") == [1]


def test_no_term_of_fewer_than_five_different_texts_is_saved():
    texts = remarks()
    texts[:4] = [f"{text} ask Zebulon Quixley" for text in texts[:4]]
    texts[4:9] = [f"{text} fragile" for text in texts[4:9]]
    # Neither copies of one text nor its spellings make its words common.
    texts += ["call Wojciech Jxqz now"] * 20 + [
        f"call{' ' * n}WOJCIECH jxqz now" for n in range(1, 9)
    ]
    saved = json.dumps(infer_schema(pd.DataFrame({"remark": texts})).vocabularies[0].terms)
    assert "fragile" in saved
    assert not any(rare in saved for rare in ("zeb", "quix", "woj", "jxq", "ask"))


def test_terms_are_the_same_from_records_frames_and_a_saved_schema():
    frame = pd.DataFrame({"remark": [*remarks(300), None, "ÜBER teatime!"], "size": 1.0})
    schema = infer_schema(frame, keep_all=True)
    in_bulk = Encoder(schema).encode(frame)
    terms = schema.split(in_bulk)[1]
    assert (terms[:300] > 0).sum(axis=1).min() >= 6 and not terms[300].any()

    restored = Encoder(Schema.from_dict(json.loads(json.dumps(schema.to_dict()))))
    np.testing.assert_array_equal(restored.encode(frame.to_dict("records")), in_bulk)
    np.testing.assert_array_equal(restored.encode(frame[-5:]), in_bulk[-5:])


def test_a_category_of_few_levels_has_no_vocabulary():
    frame = pd.DataFrame({"plan": [f"plan number {n % 8}" for n in range(200)]})
    assert not infer_schema(frame).vocabularies
