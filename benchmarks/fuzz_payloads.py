"""Fuzzes one payload format, guided by coverage. It needs `pip install atheris`.

    python -m benchmarks.fuzz_payloads senml -max_total_time=60

Options after the format go to libFuzzer. An input is a topic, a newline, and the payload. A
failing one is saved in the working folder; give its path in place of the options to run it again.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["mirepoix"], enable_loader_override=False):
    from tests.support.payload_checks import checked, examples
    from tests.support.payloads import parser

    NAME, *OPTIONS = sys.argv[1:]
    PLUGIN = parser(NAME)

# JSON is decoded in C, where the fuzzer cannot see what would get further.
TOKENS = [
    *("null", "true", "NaN", "-Infinity", "1e999", "1e308", "-0", "[]", "{}", '""', "\\ud800"),
    *("\\u0000", "\\n", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:59", "x" * 60),
]


def run_one(data: bytes) -> None:
    topic, _, payload = data.partition(b"\n")
    checked(NAME, PLUGIN, topic.decode(errors="replace"), payload)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        corpus, words = Path(folder, "corpus"), Path(folder, "words")
        corpus.mkdir()
        for index, (topic, payload) in enumerate(examples(NAME)):
            (corpus / str(index)).write_bytes(f"{topic}\n".encode() + payload)
        escaped = ("".join(f"\\x{byte:02x}" for byte in token.encode()) for token in TOKENS)
        words.write_text("".join(f'"{each}"\n' for each in escaped))
        inputs = [] if any(Path(each).is_file() for each in OPTIONS) else [str(corpus)]
        defaults = [f"-dict={words}", "-seed=1", "-timeout=5", "-print_final_stats=1"]
        atheris.Setup([sys.argv[0], *defaults, *OPTIONS, *inputs], run_one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
