import random
from string import ascii_lowercase

from mirepoix_policy.ingredients import built_in, read_line, spelling
from mirepoix_policy.ingredients.lexicon import Kind
from mirepoix_policy.ingredients.tokens import DATA, data_lines, tokens_of


def allergens_by_word():
    return {
        name[0]: set(term.food.allergens)
        for name, term in built_in().names.terms.items()
        if len(name) == 1 and name[0].isascii() and term.food and term.food.allergens
    }


def test_a_listed_misspelling_is_no_word_of_the_lexicon():
    words = built_in().names.words
    rows = map(tokens_of, data_lines((DATA / "misspellings.txt").read_text("utf-8")))
    for meant, *slips in rows:
        assert meant in words
        assert words.isdisjoint(set(slips) - {meant})


def test_a_slip_never_hides_an_allergen():
    rng = random.Random(1)
    known = built_in().names.words
    guessed = 0
    for word, allergens in allergens_by_word().items():
        at, letter = rng.randrange(len(word)), rng.choice(ascii_lowercase)
        head, here, tail = word[:at], word[at], word[at + 1 :]
        for middle in ("", here * 2, letter, letter + here):
            (slip,) = tokens_of(head + middle + tail)[:1] or (word,)
            if slip not in known and spelling.respelt(slip) != slip:
                guessed += 1
                line = read_line(head + middle + tail)

                assert line.unknown or allergens <= set(line.allergens), line.text
    assert guessed > 1000


def test_a_claim_is_never_guessed():
    assert built_in().names.terms[tokens_of("vegetarian")].kind is Kind.CLAIM
    assert read_line("vegetarain sausages").unknown


def test_a_food_that_the_lexicon_lacked_would_seldom_be_taken_for_another(monkeypatch):
    names = built_in().names
    foods = allergens_by_word()
    words, by_single_letters = set(names.words), spelling._by_single_letters()
    monkeypatch.setattr(names, "words", words)
    misread = []
    for word, allergens in foods.items():
        single = spelling._single(word)
        monkeypatch.setitem(by_single_letters, single, by_single_letters[single] - {word})
        words.remove(word)
        guess = spelling.respelt.__wrapped__(word)
        words.add(word)
        by_single_letters[single].add(word)
        if guess != word and not allergens <= foods.get(guess, set()):
            misread.append(word)

    assert len(misread) <= len(foods) / 200, misread
