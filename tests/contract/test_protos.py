import subprocess

from tests.support import ROOT


def test_the_committed_stubs_are_those_of_the_protos(tmp_path):
    subprocess.run(
        ["make", "-o", "install", "protos", f"PROTO_OUT={tmp_path}"], cwd=ROOT, check=True
    )

    def stubs(root):
        return {file.name: file.read_bytes() for file in root.glob("mirepoix/v1/*pb*")}

    assert stubs(tmp_path)
    assert stubs(tmp_path) == stubs(ROOT / "shared"), "run `make protos`"
