import pytest

sdk = pytest.importorskip("claude_agent_sdk")

from amos_tui.addons.runtimes.drivers.claude import _SmallEnvironment  # noqa: E402
from tests.support.driving import until  # noqa: E402


@pytest.mark.parametrize("renamed", [False, True])
async def test_the_child_gets_no_key_even_if_the_sdk_renames_its_method(work, monkeypatch, renamed):
    monkeypatch.setenv("OTHER_API_KEY", "not-for-the-child")
    monkeypatch.setenv("CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK", "1")
    if renamed:
        monkeypatch.delattr(_SmallEnvironment, "_build_command")
    (child := work / "claude").write_text("#!/bin/sh\n/usr/bin/env > new && /bin/mv new seen\n")
    child.chmod(0o755)
    transport = _SmallEnvironment(sdk.ClaudeAgentOptions(cwd=work, cli_path=child, env={"WANTED": "yes"}))
    await transport.connect()
    await until((work / "seen").exists)
    await transport.close()
    seen = (work / "seen").read_text()
    assert "WANTED=yes" in seen and "not-for-the-child" not in seen
    assert ("OTHER_API_KEY" in seen) == renamed
