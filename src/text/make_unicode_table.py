"""Prints unicode_table.inc: how the installed `tokenizers` library classifies every code point.

That library takes each class from a different Unicode version, so no one character database matches it.
Run: python src/text/make_unicode_table.py > src/text/unicode_table.inc
"""

from collections.abc import Callable

import tokenizers
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

Probe = Callable[[str], bool]


def changed_by(normalizer: normalizers.Normalizer) -> Probe:
    return lambda c: bool(normalizer.normalize_str(c) != c)


def erased_by(normalizer: normalizers.Normalizer) -> Probe:
    return lambda c: not normalizer.normalize_str(c)


def probes() -> list[Probe]:
    """One for each bit of CharClass in unicode.hpp, lowest first."""
    nfd = normalizers.NFD()
    decomposes = changed_by(nfd)
    bert = pre_tokenizers.BertPreTokenizer()
    words = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    words.add_tokens([AddedToken("@@", single_word=True)])

    def combines(c: str) -> bool:
        # U+0345 has the highest combining class and U+0334 the lowest, so any other mark moves past one.
        text = f"\u0345{c}\u0334"
        return not decomposes(c) and bool(nfd.normalize_str(text) != text)

    return [
        erased_by(normalizers.Replace(Regex(r"\p{L}"), "")),
        erased_by(normalizers.Replace(Regex(r"\p{N}"), "")),
        lambda c: len(bert.pre_tokenize_str(f"a{c}a")) == 3,
        erased_by(normalizers.BertNormalizer(True, False, strip_accents=False, lowercase=False)),
        erased_by(normalizers.BertNormalizer(False, False, strip_accents=True, lowercase=False)),
        decomposes,
        combines,
        lambda c: 1 not in words.encode(f"@@{c}").ids,
    ]


def main() -> None:
    tests = probes()
    runs: list[str] = []
    previous = -1
    for point in range(0x110000):
        # Planes 4 to 13 are empty, and 15 and 16 are private: only their edges can start a run.
        uniform = point >> 16 not in (0, 1, 2, 3, 14) and 0 < point & 0xFFFF < 0xFFFE
        if uniform or 0xD800 <= point <= 0xDFFF:
            continue
        bits = sum(test(chr(point)) << bit for bit, test in enumerate(tests))
        if bits != previous:
            runs.append(f"0x{point:X}{bits:02X},")
        previous = bits
    print(f"// Written by make_unicode_table.py from tokenizers {tokenizers.__version__}.")
    print("// Each entry starts a run of code points: the first one, then two digits of CharClass bits.")
    for start in range(0, len(runs), 9):
        print(" ".join(runs[start : start + 9]))


if __name__ == "__main__":
    main()
